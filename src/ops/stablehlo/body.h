#pragma once

#include "graph/bound_node.h"
#include "ops/tensor/combiner.h"

namespace circlet {

// What a subgraph does to two values of the node's output type. It is recognised and never run, so
// this throws unless it returns its second input, or applies one combining operator to both.
Combiner CombinerOfBody(const BoundNode& node, int subgraph);

}  // namespace circlet
