#pragma once

// The graph of a decoder-only transformer. One subgraph serves any number of tokens T, and gives
// logits for N of them, so that the last layer and the output matrix skip the others.

#include <optional>

#include "graph/graph.h"
#include "llm/files/weights.h"
#include "llm/network/architecture.h"

namespace circlet::llm {

// The graph's inputs. Its outputs are the logits [N, vocabulary], then each layer's cache.
enum TransformerInput {
  kTokens,    // [T]
  kPosition,  // Of the first token.
  kWanted,    // [N]: the indices T - N to T - 1.
  kCosines,   // [T, pairs], as are the next three.
  kSines,
  kWindowCosines,
  kWindowSines,
  kFirstCache,
};

// Adds the subgraph. `graph` already owns the bytes that the weights point into.
void BuildTransformer(const Architecture& architecture, const Weights& weights,
                      std::optional<DataType> quantized, Graph& graph);

}  // namespace circlet::llm
