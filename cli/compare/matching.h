#pragma once

// Which tensors of two models stand for the same values.

#include <string>
#include <vector>

#include "circlet/model.h"

namespace circlet::cli {

// A tensor to compare: what a node writes, or an output.
struct Layer {
  TensorInfo info;
  int number;     // The tensor's index, or the output's.
  int node = -1;  // -1 for an output.
  std::string op = {};
};

// Those that hold numbers, in the model's order.
std::vector<Layer> LayersOf(const Model& model);
std::vector<Layer> OutputLayers(const std::vector<TensorInfo>& outputs);

struct Match {
  const Layer* baseline;
  const Layer* candidate;
  bool by_name;
};

// In the baseline's order. Layers of one shape match if they alone have some name. Of the rest,
// those of one operator and shape match in order, if both models have equally many.
std::vector<Match> MatchLayers(const std::vector<Layer>& baseline,
                               const std::vector<Layer>& candidate);

}  // namespace circlet::cli
