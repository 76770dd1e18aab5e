#pragma once

#include <cstdint>
#include <string>

#include "base/function.h"
#include "fuzz/exercise.h"
#include "graph/graph.h"

namespace circlet::test {

// How the same trial of `graph` came out differently on `cpu` and on `ref`, or empty. Running out
// of time or memory proves nothing. `nudged(seed)` is the trial on `ref` with that nudge_seed.
//
// A graph of integers must succeed or fail alike, with the same bytes. A float must be NaN or
// infinite in the same places, and elsewhere be off by little more than nudging the inputs moves
// it. That allows for cancellation, but not for a huge value reaching an output that does not read
// it. Not compared are graphs in which rounding can change a decision, such as a comparison of
// computed floats, and those in which `cpu` may quantize activations.
std::string Disagreement(const Graph& graph, const Outcome& cpu, const Outcome& ref,
                         FunctionRef<Outcome(uint64_t seed)> nudged);

}  // namespace circlet::test
