#pragma once

// What TFLite metadata says about preparing a model's inputs and reading its outputs.

#include <string>
#include <vector>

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

}  // namespace circlet
