#pragma once

// What training changes in the model itself, before any gradient.

#include <string_view>
#include <vector>

#include "circlet/train.h"
#include "graph/graph.h"

namespace circlet::train {

struct AdaptedModel {
  Graph graph;                     // The trained signature is its main subgraph, and its only one.
  std::vector<TensorId> head;      // The weights of a new last layer.
  std::vector<TensorId> adapters;  // LoRA's.
};

AdaptedModel Adapt(const Graph& model, const TrainOptions& options);

// Whether the options' patterns and nodes let these weights of this node be trained.
bool IsChosen(const TrainOptions& options, const Node& node, std::string_view weights);

}  // namespace circlet::train
