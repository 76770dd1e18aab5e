#pragma once

// TFLite metadata: how to prepare a model's inputs and read its outputs. Running does not need it,
// so it is verified when it is asked for.

#include <string>

#include "circlet/metadata.h"
#include "graph/graph.h"

namespace circlet {

SubgraphMetadata ReadSubgraphMetadata(const Graph& graph, int subgraph);

// A file of the zip archive that follows the model in its own file.
std::string ReadPackedFile(const Graph& graph, const std::string& name);

}  // namespace circlet
