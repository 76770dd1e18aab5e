#pragma once

#include <vector>

#include "formats/nnpackage/manifest.h"
#include "graph/graph.h"

namespace circlet::nnpackage {

// One verified graph, whose main subgraph calls each model's in an order that their connections
// allow. Values are converted where the two ends of a connection differ in type or scale.
Graph Connect(std::vector<Graph> models, const Manifest& manifest);

// Makes `to` keep alive whatever `from` does.
void ShareStorage(const Graph& from, Graph& to);

}  // namespace circlet::nnpackage
