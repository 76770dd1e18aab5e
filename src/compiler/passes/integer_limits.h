#pragma once

// Where the integer kernels, which are TFLite's, would not compute an operator's formula. Those
// that move or average stored values assume that all are on one grid, and the others rescale in 32
// bits.

#include "graph/graph.h"

namespace circlet {

// Whether the node's outputs are elements of its inputs, picked by position or by order.
bool OnlyMovesValues(const Node& node);

// Whether the node has quantized operands that its integer kernel would misread, or overflow on.
bool IntegersMissFormula(const Subgraph& subgraph, const Node& node);

// Whether input 1 is multiplied with the node's main input.
bool HasWeights(const Node& node);

}  // namespace circlet
