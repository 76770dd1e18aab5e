#pragma once

// Where a layer keeps its weights.

#include <cstddef>
#include <optional>
#include <span>

#include "graph/graph.h"

namespace circlet {

// The positions of a convolution's or FULLY_CONNECTED's operands among its inputs.
struct WeightedLayer {
  int input;
  int weights;
  int bias;          // It may be absent, or past the end.
  int channel_axis;  // Of the weights.
};

// Nothing for another operator, or for weights in a shuffled format or of the wrong rank.
std::optional<WeightedLayer> WeightedLayerOf(const Subgraph& subgraph, const Node& node);

// The position of the table among the inputs of a node that picks rows of a constant matrix.
std::optional<int> EmbeddingTableOf(const Subgraph& subgraph, const Node& node);

// kAbsent past the end.
inline TensorId InputAt(const Node& node, int position) {
  return position < std::ssize(node.inputs) ? node.inputs[position] : kAbsent;
}

inline bool IsFloatConstant(const Tensor& tensor) {
  return tensor.constant() && tensor.type.dtype == DataType::kFloat32 && !tensor.data.empty();
}

inline std::span<const float> FloatsOf(const Tensor& constant) {
  return {reinterpret_cast<const float*>(constant.data.data()), constant.data.size() / 4};
}

// For filling what Graph::Keep has just returned.
template <typename T>
std::span<T> Writable(std::span<const std::byte> kept) {
  return {reinterpret_cast<T*>(const_cast<std::byte*>(kept.data())), kept.size() / sizeof(T)};
}

}  // namespace circlet
