// From a node's operands to the plain data that the quantized kernels take.
#pragma once

#include <vector>

#include "backend_api/backend.h"
#include "backends/cpu/gemm/channel_constants.h"
#include "backends/cpu/gemm/grouped_filter.h"
#include "ops/nn/weights.h"

namespace circlet::cpu {

inline bool Is8Bit(const TensorType& tensor) { return k8BitTypes.Contains(tensor.dtype); }

// Of weights of at most 8 bits.
constexpr int WeightBits(DataType type) {
  return type == DataType::kInt4 ? 4 : type == DataType::kInt2 ? 2 : 8;
}

inline ByteFormat FormatOf(const TensorType& tensor) {
  return {tensor.dtype != DataType::kUint8, tensor.zero_point()};
}

inline ByteRange ByteRangeOf(int32_t zero_point, Range<int32_t> range) {
  return {zero_point, range.min, range.max};
}

// Of a convolution or matrix product.
WeightedOperands WeightedOperandsOf(const BoundNode& node);

// Whether the weights have at most 8 bits and one zero point, and the output the input's type.
Support SupportsProduct(const WeightedOperands& operands);
// Whether, besides, the weights and the bias are constant.
Support SupportsPacking(const WeightedOperands& operands);
// Whether a transposed convolution can be computed as FilterKey::Phases describes.
Support SupportsPhases(const BoundNode& node);

// Constant weights as bytes. The format is FormatOf(weights).
class WeightBytes {
 public:
  explicit WeightBytes(const Operand& weights);
  const uint8_t* data() const { return data_; }

 private:
  AlignedBytes unpacked_;
  const uint8_t* data_;
};

// Refers to both arguments. For 8-bit input.
LayerArithmetic ArithmeticOf(const WeightedOperands& operands,
                             const Requantization& requantization);

// `window` is that of the plain convolution that computes the node, over one group.
FilterKey FilterKeyOf(const BoundNode& node, Isa isa, const ImageWindow& window, Index groups);

}  // namespace circlet::cpu
