#include "transform/weighted.h"

#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"

namespace circlet {

std::optional<WeightedLayer> WeightedLayerOf(const Subgraph& subgraph, const Node& node) {
  const auto* product = node.op.As<FullyConnected>();
  std::optional<WeightedLayer> layer;
  if (node.op.Is<Conv2D>() ||
      (product != nullptr && product->weights_format == FullyConnected::Format::kDefault)) {
    layer = {0, 1, 2, 0};
  } else if (node.op.Is<DepthwiseConv2D>()) {
    layer = {0, 1, 2, 3};
  } else if (node.op.Is<TransposeConv>()) {
    layer = {2, 1, 3, 0};
  }
  if (!layer || InputAt(node, layer->input) == kAbsent || InputAt(node, 1) == kAbsent ||
      node.outputs.size() != 1) {
    return std::nullopt;
  }
  const Shape& weights = subgraph.tensors[node.inputs[1]].type.shape;
  if (weights.rank() != (product != nullptr ? 2 : 4)) return std::nullopt;
  const TensorId bias = InputAt(node, layer->bias);
  const bool fits =
      bias == kAbsent || subgraph.tensors[bias].type.elements() == weights[layer->channel_axis];
  return fits ? layer : std::nullopt;
}

std::optional<int> EmbeddingTableOf(const Subgraph& subgraph, const Node& node) {
  const auto* gather = node.op.As<Gather>();
  const bool picks_rows = gather != nullptr && gather->axis == 0 && gather->batch_dims == 0;
  if (!picks_rows && !node.op.Is<EmbeddingLookup>()) return std::nullopt;
  if (InputAt(node, 0) == kAbsent || InputAt(node, 1) == kAbsent) return std::nullopt;
  const int position = picks_rows ? 0 : 1;
  const Tensor& table = subgraph.tensors[node.inputs[position]];
  if (!table.constant() || table.type.rank() != 2 || node.outputs.size() != 1) return std::nullopt;
  return position;
}

}  // namespace circlet
