#include "backends/cpu/gemm/operands.h"

#include <algorithm>
#include <cstring>

#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"

namespace circlet::cpu {
namespace {

// The compilers' own vectors, which need nothing beyond any architecture's baseline.
using Block = uint8_t __attribute__((vector_size(16)));

// Gives each field of the bytes a byte of its own, by halving fields of 2 * kWidth bits.
template <int kBits, int kWidth = 4>
void UnpackBlock(Block block, std::byte* to) {
  constexpr uint8_t kMask = (1 << kWidth) - 1, kHalf = 1 << (kBits - 1);
  const Block low = block & kMask, high = block >> kWidth;
  const Block halves[] = {
      __builtin_shufflevector(low, high, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
      __builtin_shufflevector(low, high, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                              31)};
#pragma GCC unroll 2
  for (const Block half : halves) {
    if constexpr (kWidth > kBits) {
      UnpackBlock<kBits, kWidth / 2>(half, to);
    } else {
      const Block values = (half ^ kHalf) - kHalf;
      std::memcpy(to, &values, sizeof(Block));
    }
    to += sizeof(Block) * kWidth / kBits;
  }
}

// Writes whole blocks.
template <int kBits>
void Unpack(const uint8_t* from, size_t count, std::byte* to) {
  for (size_t i = 0; i < count; i += sizeof(Block)) {
    Block block = {};
    if (count - i >= sizeof(Block)) {
      std::memcpy(&block, from + i, sizeof(Block));
    } else {
      std::memcpy(&block, from + i, count - i);
    }
    UnpackBlock<kBits>(block, to + i * (8 / kBits));
  }
}

}  // namespace

WeightedOperands WeightedOperandsOf(const BoundNode& node) {
  if (const auto* op = node.As<Conv2D>()) return op->Operands(node);
  if (const auto* op = node.As<DepthwiseConv2D>()) return op->Operands(node);
  if (const auto* op = node.As<TransposeConv>()) return op->Operands(node);
  if (const auto* op = node.As<TransposeConvBias>()) return op->Operands(node);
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

Support SupportsPhases(const BoundNode& node) {
  const WindowGeometry geometry = GeometryOf(node);
  for (const WindowAxis& axis : {geometry.height, geometry.width}) {
    if (axis.dilation != 1 || axis.pad_before < 0 || axis.stride > 2 * axis.size) {
      return Support::No("the window is dilated, or much smaller than the stride");
    }
  }
  return Support::Yes();
}

WeightBytes::WeightBytes(const Operand& weights) : data_(weights.Values<uint8_t>().data()) {
  const int bits = WeightBits(weights.dtype);
  if (bits == 8) return;
  unpacked_ = AlignedBytes((weights.bytes() + sizeof(Block)) * (8 / bits));
  (bits == 4 ? Unpack<4> : Unpack<2>)(data_, weights.bytes(), unpacked_.data());
  data_ = reinterpret_cast<const uint8_t*>(unpacked_.data());
}

LayerArithmetic ArithmeticOf(const WeightedOperands& operands,
                             const Requantization& requantization) {
  return {.input = FormatOf(operands.input),
          .bias = operands.bias ? operands.bias->Values<int32_t>() : std::span<const int32_t>(),
          .multipliers = requantization.multipliers,
          .output = ByteRangeOf(requantization.zero_point, requantization.range)};
}

FilterKey FilterKeyOf(const BoundNode& node, Isa isa, const ImageWindow& window, Index groups) {
  const WeightedOperands operands = WeightedOperandsOf(node);
  FilterKey key =
      FilterKey::Of(isa, operands.weights, operands.channel_axis == operands.weights.rank() - 1,
                    operands.channels(), window, groups);
  if (node.Is<TransposeConv>() || node.Is<TransposeConvBias>()) {
    const WindowGeometry image = GeometryOf(node);
    key.y_phases = {image.height.size, image.height.stride};
    key.x_phases = {image.width.size, image.width.stride};
    key.columns *= image.height.stride * image.width.stride;
  }
  // Activations such as ReLU and swish leave zero near the bottom of the range. An input of few
  // channels is probably a picture, which has no such skew.
  key.favors_clipping = DotLayoutOf(isa).group == 2 && Is8Bit(operands.input) &&
                        window.channels % 4 == 0 && window.channels > 4 &&
                        operands.input.zero_point() < RangeOf(operands.input.dtype).min + 32;
  return key;
}

}  // namespace circlet::cpu
