#include "graph/tensor_type.h"

#include <algorithm>

#include "base/checked.h"
#include "base/memory.h"
#include "graph/encoding.h"

namespace circlet {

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
  return Addressable(static_cast<uint64_t>(blocks) * encoding.block_bytes);
}

std::string ToString(TypeSet types) {
  std::vector<std::string_view> names;
  for (int i = 0; i < kDataTypeCount; ++i) {
    const auto type = static_cast<DataType>(i);
    if (types.Contains(type)) names.push_back(ToString(type));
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
