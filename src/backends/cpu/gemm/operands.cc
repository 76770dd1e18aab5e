#include "backends/cpu/gemm/operands.h"

#include <algorithm>

#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"

namespace circlet::cpu {

WeightedOperands WeightedOperandsOf(const BoundNode& node) {
  if (const auto* op = node.As<Conv2D>()) return op->Operands(node);
  if (const auto* op = node.As<DepthwiseConv2D>()) return op->Operands(node);
  if (const auto* op = node.As<TransposeConv>()) return op->Operands(node);
  if (const auto* op = node.As<FullyConnected>()) return op->Operands(node);
  return node.As<BatchMatMul>()->Operands(node);
}

Support SupportsProduct(const WeightedOperands& operands) {
  const Operand& weights = operands.weights;
  if (operands.arithmetic() != Arithmetic::kQuantized || weights.dtype == DataType::kInt16) {
    return Support::No("the weights are not quantized to 8 bits or fewer");
  }
  if (operands.output.dtype != operands.input.dtype) {
    return Support::No("the output's type is not the input's");
  }
  const std::vector<int32_t>& zero_points = weights.quantization->zero_points;
  if (std::count(zero_points.begin(), zero_points.end(), zero_points[0]) !=
      std::ssize(zero_points)) {
    return Support::No("the weights have several zero points");
  }
  return Support::Yes();
}

Support SupportsPacking(const WeightedOperands& operands) {
  if (!operands.weights.constant() || (operands.bias != nullptr && !operands.bias->constant())) {
    return Support::No("the weights or the bias are not constant");
  }
  return SupportsProduct(operands);
}

WeightBytes::WeightBytes(const Operand& weights) : data_(weights.Values<uint8_t>().data()) {
  if (weights.dtype != DataType::kInt4) return;
  unpacked_ = AlignedArray<int8_t>(weights.elements());
  for (Index i = 0; i < weights.elements(); ++i) unpacked_[i] = Int4At(weights.data.data(), i);
  data_ = reinterpret_cast<const uint8_t*>(unpacked_.data());
}

LayerArithmetic ArithmeticOf(const WeightedOperands& operands,
                             const Requantization& requantization) {
  return {.input = FormatOf(operands.input),
          .bias = operands.bias ? operands.bias->Values<int32_t>() : std::span<const int32_t>(),
          .multipliers = requantization.multipliers,
          .output = ByteRangeOf(requantization.zero_point, requantization.range)};
}

Convolution ConvolutionOf(const BoundNode& node) {
  if (node.Is<FullyConnected>() || node.Is<BatchMatMul>()) {
    const auto* op = node.As<FullyConnected>();
    const Index depth = (op ? op->Sizes(node) : node.As<BatchMatMul>()->Sizes(node)).depth;
    return {ImageWindow::OfMatrix(node.Input(0).elements() / depth, depth)};
  }
  const WindowGeometry geometry = GeometryOf(node);
  return {ImageWindow::Of(geometry), geometry.batches, geometry.groups};
}

FilterSource FilterSourceOf(const BoundNode& node, const ImageWindow& window,
                            const uint8_t* weights) {
  const WeightedOperands operands = WeightedOperandsOf(node);
  FilterSource source =
      FilterSource::Of(weights, FormatOf(operands.weights), operands.channels(), window);
  if (operands.channel_axis == operands.weights.rank() - 1) {
    source.column_stride = 1;
    source.element_stride = operands.channels();
  }
  // Activations such as ReLU and swish leave zero near the bottom of the range. An input of few
  // channels is probably a picture, which has no such skew.
  source.favors_clipping = Is8Bit(operands.input) && window.channels % 4 == 0 &&
                           window.channels > 4 &&
                           operands.input.zero_point() < RangeOf(operands.input.dtype).min + 32;
  return source;
}

}  // namespace circlet::cpu
