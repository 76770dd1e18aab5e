#include "graph/describe.h"

namespace circlet {

TensorInfo DescribeTensor(const Subgraph& subgraph, TensorId tensor) {
  if (tensor == kAbsent) return {.index = kAbsent, .type = DataType::kOpaque};
  const Tensor& declared = subgraph.tensors[tensor];
  TensorInfo info{tensor, declared.name, declared.type.dtype, declared.type.shape.ToVector(),
                  declared.shape_signature};
  if (info.shape_signature.empty()) info.shape_signature = info.shape;
  // The scales of blocks run along no one axis, and may be a fifth of the model.
  if (const auto& quantization = declared.type.quantization;
      quantization && quantization->block_size == 0) {
    info.scales = quantization->scales;
    info.zero_points = quantization->zero_points;
    info.quantized_dimension = quantization->axis;
  }
  info.is_variable = declared.is_variable;
  if (declared.constant()) info.data = declared.data;
  return info;
}

SubgraphInfo DescribeSubgraph(const Subgraph& subgraph) {
  SubgraphInfo info{.name = subgraph.name, .inputs = subgraph.inputs, .outputs = subgraph.outputs};
  for (TensorId id = 0; id < std::ssize(subgraph.tensors); ++id) {
    info.tensors.push_back(DescribeTensor(subgraph, id));
  }
  for (const Node& node : subgraph.nodes) {
    info.nodes.push_back({std::string(node.op_name()), node.version, node.custom,
                          node.op.traits().stateful, node.inputs, node.outputs});
  }
  return info;
}

}  // namespace circlet
