#pragma once

#include "graph/graph.h"

namespace circlet {

// How deeply control flow and calls may nest. The runtime recurses once for each level.
inline constexpr int kMaxSubgraphDepth = 64;

// Checks what everything later trusts: indices are in range, constants have their size and
// alignment, a tensor has one source and is written before it is read, subgraphs do not recurse.
// Whether operands suit their operator depends on shapes, and is checked when planning.
void Verify(const Graph& graph);

// Throws unless the type has one scale, or one for each channel or block of its shape.
void VerifyQuantization(const TensorType& type);

}  // namespace circlet
