#include "backend_api/plugin_weights.h"

#include <algorithm>
#include <cstring>

#include "graph/encoding.h"
#include "ops/nn/weights.h"
#include "ops/packed.h"

namespace circlet {
namespace {

int64_t RowLength(const Operand& weights) { return weights.elements() / weights.shape[0]; }

void UnpackBlocks(const Operand& weights, int64_t row, int8_t* codes, float* scales,
                  float* offsets) {
  const Encoding& encoding = EncodingOf(weights.dtype);
  const CodeFormat& format = encoding.format;
  const int middle = format.has_minimum ? 1 << (format.bits - 1) : 0;  // Such levels are unsigned.
  const int64_t length = RowLength(weights);
  const std::byte* block = weights.data.data() + ByteSize(weights.dtype, row * length);
  uint8_t stored[kLargestBlock];
  for (int64_t first = 0; first < length; first += encoding.block_values) {
    encoding.unpack(block, {stored, scales + first / format.group, offsets + first / format.group});
    block += encoding.block_bytes;
    for (int i = 0; i < encoding.block_values; ++i) {
      codes[first + i] = static_cast<int8_t>(LevelOf(format, stored[i]) - middle);
    }
  }
  for (int64_t i = 0; i < length / format.group; ++i) {
    offsets[i] = format.has_minimum ? offsets[i] + scales[i] * static_cast<float>(middle) : 0;
  }
}

}  // namespace

std::optional<CircletCodeFormat> CodeFormatOf(const Operand& weights) {
  using enum DataType;
  if (!weights.constant() || weights.rank() < 2) return std::nullopt;
  if (kGgmlTypes.Contains(weights.dtype)) {
    const CodeFormat& format = EncodingOf(weights.dtype).format;
    if (RowLength(weights) % EncodingOf(weights.dtype).block_values != 0) return std::nullopt;
    return CircletCodeFormat{format.nonlinear ? 8 : format.bits, format.group, format.has_minimum};
  }
  if (!TypeSet{kInt8, kInt4, kInt2}.Contains(weights.dtype) || !weights.quantized())
    return std::nullopt;
  const Quantization& quantization = *weights.quantization;
  const int64_t run = quantization.block_size != 0 ? quantization.block_size : RowLength(weights);
  const bool by_rows =
      quantization.block_size != 0 || !weights.per_channel() || quantization.axis == 0;
  if (!by_rows || RowLength(weights) % run != 0) return std::nullopt;
  const int bits = weights.dtype == kInt8 ? 8 : weights.dtype == kInt4 ? 4 : 2;
  return CircletCodeFormat{
      bits, run,
      std::ranges::any_of(quantization.zero_points, [](int32_t zero) { return zero != 0; })};
}

void UnpackRow(const Operand& weights, int64_t row, int8_t* codes, float* scales, float* offsets) {
  RequireArgument(weights.constant() && weights.rank() >= 2 && row >= 0 && row < weights.shape[0],
                  "{} has no row {} to unpack", weights, row);
  if (kGgmlTypes.Contains(weights.dtype)) return UnpackBlocks(weights, row, codes, scales, offsets);
  RequireArgument(weights.quantized(), "{} has no codes", weights);
  const Quantization& quantization = *weights.quantization;
  const int64_t length = RowLength(weights);
  for (int64_t i = 0; i < length; ++i) {
    codes[i] = static_cast<int8_t>(StoredAt(weights.data.data(), weights.dtype, row * length + i));
  }
  const int64_t runs = quantization.block_size != 0 ? length / quantization.block_size : 1;
  for (int64_t i = 0; i < runs; ++i) {
    const size_t which = (row * runs + i) % quantization.scales.size();
    scales[i] = quantization.scales[which];
    offsets[i] = -scales[i] * static_cast<float>(quantization.zero_points[which]);
  }
}

void DecodeRange(const Operand& weights, int64_t first, std::span<float> values) {
  RequireArgument(
      weights.constant() && first >= 0 && first + std::ssize(values) <= weights.elements(),
      "{} has no such values to decode", weights);
  if (weights.dtype == DataType::kFloat32) {
    std::memcpy(values.data(), weights.data.data() + first * sizeof(float), values.size_bytes());
    return;
  }
  RequireSupported(weights.quantized() || TypeSet{kHalfTypes, kGgmlTypes}.Contains(weights.dtype),
                   "{} does not stand for real values", weights);
  DecodeWeights(weights, weights.data.data(), first, values);
}

}  // namespace circlet
