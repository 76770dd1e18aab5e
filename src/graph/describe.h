#pragma once

// A graph in the terms of the public API.

#include "circlet/model.h"
#include "graph/graph.h"

namespace circlet {

TensorInfo DescribeTensor(const Subgraph& subgraph, TensorId tensor);
SubgraphInfo DescribeSubgraph(const Subgraph& subgraph);

}  // namespace circlet
