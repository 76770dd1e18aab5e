#include "ops/registry.h"
#include "ops/sequence/attention.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"

namespace circlet {

void RegisterSequenceOps(OpRegistry& registry) {
  registry.Add<Lstm, SequenceLstm, BidirectionalLstm>();
  registry.Add<Rnn, SequenceRnn, BidirectionalRnn, Svdf, Gru>();
  registry.Add<Rope, Attention>();
}

}  // namespace circlet
