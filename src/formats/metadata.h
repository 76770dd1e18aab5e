#pragma once

// TFLite metadata: how to prepare a model's inputs and read its outputs. Running does not need it,
// so it is verified when it is asked for.

#include <string>
#include <vector>

#include "graph/graph.h"

namespace circlet {

// Whatever the metadata does not state is empty.
struct TensorMetadata {
  // value = (x - mean) / deviation. One entry, or one for each channel.
  std::vector<float> mean;
  std::vector<float> deviation;
  // The names of packed files, with a line for each position along an axis, or for each value.
  std::string axis_labels;
  std::string value_labels;
};

// One entry for each of the subgraph's inputs and outputs, or none.
struct SubgraphMetadata {
  std::vector<TensorMetadata> inputs;
  std::vector<TensorMetadata> outputs;
};

SubgraphMetadata ReadSubgraphMetadata(const Graph& graph, int subgraph);

// A file of the zip archive that follows the model in its own file.
std::string ReadPackedFile(const Graph& graph, const std::string& name);

}  // namespace circlet
