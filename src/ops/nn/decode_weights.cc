#include <cstring>

#include "base/half.h"
#include "graph/encoding.h"
#include "ops/nn/weights.h"
#include "ops/packed.h"

namespace circlet {
namespace {

uint16_t HalfAt(const std::byte* data, int64_t index) {
  uint16_t bits = 0;
  std::memcpy(&bits, data + index * sizeof(bits), sizeof(bits));
  return bits;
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
          StoredAt(data, weights.dtype, first + i) - quantization.zero_points[which];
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
