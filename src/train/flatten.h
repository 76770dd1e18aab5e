#pragma once

// The first step to a gradient: the model as one list of nodes with static shapes.

#include <map>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace circlet::train {

struct TensorRef {
  int subgraph;
  TensorId tensor;

  auto operator<=>(const TensorRef&) const = default;
};

struct FlatModel {
  Graph graph;  // Has one subgraph. Each node has the index of the model's that it comes from.
  std::map<TensorId, TensorRef> origins;  // Of the constants that are the model's own.
};

// For these shapes of the main subgraph's inputs: inlines calls, unrolls loops, takes the branches
// that are known, computes shapes, and decomposes the operators that have no gradient rule.
// Only `outputs`, by position, are kept.
FlatModel Flatten(const Graph& model, const std::vector<Shape>& inputs,
                  const std::vector<int>& outputs);

// The same computation for `factor` times as many samples along the first axis of each input and
// output. Nothing if that might mix the samples. Tensors keep their indices.
std::optional<Graph> Rebatch(const Graph& flat, int64_t factor);

}  // namespace circlet::train
