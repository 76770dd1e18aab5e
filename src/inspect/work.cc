#include "inspect/work.h"

#include "ops/nn/conv.h"
#include "ops/nn/conv3d.h"
#include "ops/nn/matmul.h"
#include "ops/sequence/attention.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"

namespace circlet {
namespace {

template <typename... Ops>
bool IsAny(const Op& op) {
  return (op.Is<Ops>() || ...);
}

double Elements(const Shape& shape) { return static_cast<double>(shape.elements()); }

// The values at one position along an axis.
double SliceElements(const Shape& shape, int axis) {
  return Elements(shape.Without(shape.Axis(axis)));
}

// Each row of the input meets every matrix of weights once.
double RecurrentMultiplyAdds(const Placement& placement, const Subgraph& subgraph) {
  double weights = 0;
  for (size_t i = 1; i < placement.input_shapes.size(); ++i) {
    const Shape& shape = placement.input_shapes[i];
    if (shape.rank() == 2 && subgraph.tensors[placement.node->inputs[i]].constant()) {
      weights += Elements(shape);
    }
  }
  return SliceElements(placement.input_shapes[0], -1) * weights;
}

double MultiplyAdds(const Placement& placement, const Subgraph& subgraph) {
  const Op& op = placement.node->op;
  const std::vector<Shape>& in = placement.input_shapes;
  const double outputs = Elements(placement.output_shapes[0]);
  if (op.Is<Conv2D>()) return outputs * SliceElements(in[1], 0);
  if (IsAny<DepthwiseConv2D, Conv3D>(op)) return outputs * SliceElements(in[1], -1);
  if (IsAny<TransposeConv, TransposeConvBias, Conv3DTranspose>(op)) {
    return Elements(in[op.traits().typed_input]) * SliceElements(in[1], -1);
  }
  if (op.Is<FullyConnected>()) return outputs * static_cast<double>(in[1].back());
  if (IsAny<BatchMatMul, BatchMatMulV2>(op)) {
    const BatchMatMul* product =
        op.Is<BatchMatMul>() ? op.As<BatchMatMul>() : op.As<BatchMatMulV2>();
    return outputs * static_cast<double>(in[0][in[0].Axis(product->adj_x ? -2 : -1)]);
  }
  if (op.Is<Attention>()) {
    return 4 * Elements(in[Attention::kQueryWeights]) + 2 * Elements(in[Attention::kKeyCache]);
  }
  if (IsAny<Lstm, SequenceLstm, BidirectionalLstm, Rnn, SequenceRnn, BidirectionalRnn, Svdf, Gru>(
          op)) {
    return RecurrentMultiplyAdds(placement, subgraph);
  }
  return 0;
}

// Narrower weights are multiplied as the wider type that they unpack to.
ProductTypes TypesOf(const Node& node, const Subgraph& subgraph) {
  const DataType input = subgraph.tensors[node.inputs[node.op.traits().typed_input]].type.dtype;
  // An LSTM may leave its first weights out.
  const TensorId weights = node.inputs[node.inputs[1] == kAbsent ? 2 : 1];
  constexpr TypeSet kFloats = {DataType::kFloat32, DataType::kFloat16, DataType::kBFloat16};
  if (kFloats.Contains(subgraph.tensors[weights].type.dtype)) return {input, DataType::kFloat32};
  return {input, input == DataType::kUint8 ? input : DataType::kInt8};
}

}  // namespace

Work WorkOf(const Placement& placement, const Subgraph& subgraph) {
  if (placement.input_shapes.empty() || placement.output_shapes.empty()) return {};
  const double multiply_adds = MultiplyAdds(placement, subgraph);
  if (multiply_adds == 0) return {};
  Work work{multiply_adds, TypesOf(*placement.node, subgraph)};
  for (const TensorId id : placement.node->inputs) {
    if (id != kAbsent) work.weight_bytes += subgraph.tensors[id].data.size();
  }
  return work;
}

}  // namespace circlet
