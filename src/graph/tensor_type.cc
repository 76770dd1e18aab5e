#include "graph/tensor_type.h"

#include <algorithm>

#include "base/checked.h"

namespace circlet {
namespace {

// `block_bytes` hold `block_values` values.
struct Encoding {
  std::string_view name;
  uint8_t block_bytes;
  uint8_t block_values = 1;
};

constexpr Encoding kEncodings[kDataTypeCount] = {
    {"float32", 4},  {"float16", 2},        {"int32", 4},         {"uint8", 1},     {"int64", 8},
    {"string", 0},   {"bool", 1},           {"int16", 2},         {"complex64", 8}, {"int8", 1},
    {"float64", 8},  {"complex128", 16},    {"uint64", 8},        {"resource", 4},  {"opaque", 0},
    {"uint32", 4},   {"uint16", 2},         {"int4", 1, 2},       {"bfloat16", 2},  {"int2", 1, 4},
    {"uint4", 1, 2}, {"ggml_q4_0", 18, 32}, {"ggml_q8_0", 34, 32}};

const Encoding& EncodingOf(DataType type) { return kEncodings[static_cast<int>(type)]; }

}  // namespace

std::string_view ToString(DataType type) { return EncodingOf(type).name; }

size_t ElementSize(DataType type) {
  return EncodingOf(type).block_values == 1 ? EncodingOf(type).block_bytes : 0;
}

size_t ElementAlignment(DataType type) {
  const bool complex = type == DataType::kComplex64 || type == DataType::kComplex128;
  return std::max<size_t>(1, ElementSize(type) / (complex ? 2 : 1));
}

size_t ByteSize(DataType type, int64_t elements) {
  const Encoding& encoding = EncodingOf(type);
  const int64_t blocks =
      encoding.block_values == 1 ? elements : CeilDiv(elements, encoding.block_values);
  return static_cast<size_t>(blocks) * encoding.block_bytes;
}

std::string ToString(TypeSet types) {
  std::vector<std::string_view> names;
  for (int i = 0; i < kDataTypeCount; ++i) {
    if (types.Contains(static_cast<DataType>(i))) names.push_back(kEncodings[i].name);
  }
  return Join(names);
}

std::string ToString(const TensorType& type) { return Format("{}{}", type.dtype, type.shape); }

bool SameQuantization(const TensorType& a, const TensorType& b) {
  if (a.per_channel() && b.per_channel()) return *a.quantization == *b.quantization;
  return a.per_channel() == b.per_channel() && a.scale() == b.scale() &&
         a.zero_point() == b.zero_point();
}

std::shared_ptr<const Quantization> PerTensor(float scale, int32_t zero_point) {
  return std::make_shared<Quantization>(Quantization{{scale}, {zero_point}});
}

}  // namespace circlet
