#include <cstring>

#include "base/half.h"
#include "graph/encoding.h"
#include "ops/nn/weights.h"

namespace circlet {
namespace {

uint16_t HalfAt(const std::byte* data, int64_t index) {
  uint16_t bits = 0;
  std::memcpy(&bits, data + index * sizeof(bits), sizeof(bits));
  return bits;
}

int Bits(std::byte byte, int64_t first, int count) {
  return (std::to_integer<int>(byte) >> first) & ((1 << count) - 1);
}

int64_t StoredAt(DataType type, const std::byte* data, int64_t index) {
  if (type == DataType::kInt4) return Int4At(data, index);
  if (type == DataType::kUint4) return Bits(data[index / 2], index % 2 * 4, 4);
  if (type == DataType::kInt2) return (Bits(data[index / 4], index % 4 * 2, 2) ^ 2) - 2;
  return IntegerAt(data, type, index);
}

void DecodeAffine(const TensorType& weights, const std::byte* data, int64_t first,
                  std::span<float> values) {
  const Quantization& quantization = *weights.quantization;
  // How many values in a row share a scale.
  int64_t run = weights.elements();
  if (quantization.block_size != 0) {
    run = quantization.block_size;
  } else if (weights.per_channel()) {
    run = weights.shape.Product(quantization.axis + 1, weights.rank());
  }
  for (int64_t i = 0; i < std::ssize(values);) {
    const int64_t group = (first + i) / run;
    const int64_t which = group % std::ssize(quantization.scales);
    for (; i < std::ssize(values) && first + i < (group + 1) * run; ++i) {
      const int64_t steps =
          StoredAt(weights.dtype, data, first + i) - quantization.zero_points[which];
      values[i] = quantization.scales[which] * static_cast<float>(steps);
    }
  }
}

}  // namespace

void DecodeWeights(const TensorType& weights, const std::byte* data, int64_t first,
                   std::span<float> values) {
  if (kGgmlTypes.Contains(weights.dtype)) return DecodeBlocks(weights.dtype, data, first, values);
  switch (weights.dtype) {
    case DataType::kFloat16:
      for (float& value : values) value = HalfToFloat(HalfAt(data, first++));
      return;
    case DataType::kBFloat16:
      for (float& value : values) value = BFloat16ToFloat(HalfAt(data, first++));
      return;
    default:
      return DecodeAffine(weights, data, first, values);
  }
}

}  // namespace circlet
