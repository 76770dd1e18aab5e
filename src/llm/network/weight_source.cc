#include "llm/network/weight_source.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/half.h"
#include "base/mapped_file.h"
#include "graph/encoding.h"

namespace circlet::llm {
namespace {

constexpr TypeSet kFloatTypes = {DataType::kFloat32, DataType::kFloat16, DataType::kBFloat16};

Weight RowsOf(const Weight& matrix, int64_t first, int64_t count) {
  const int64_t columns = matrix.type.shape[1];
  const size_t row_bytes = ByteSize(matrix.type.dtype, columns);
  return {{matrix.type.dtype, {count, columns}},
          matrix.bytes.subspan(first * row_bytes, count * row_bytes)};
}

}  // namespace

std::vector<float> FloatsOf(const Weight& weight) {
  const DataType type = weight.type.dtype;
  RequireSupported(kFloatTypes.Contains(type), "it is {}, where floats are wanted", weight.type);
  std::vector<float> values(weight.type.elements());
  ByteReader reader(weight.bytes);
  for (float& value : values) {
    value = type == DataType::kFloat32   ? reader.Read<float>()
            : type == DataType::kFloat16 ? HalfToFloat(reader.Read<uint16_t>())
                                         : BFloat16ToFloat(reader.Read<uint16_t>());
  }
  return values;
}

const Weight& WeightSource::Find(const std::string& name) {
  const auto entry = weights_.find(name);
  Require(entry != weights_.end(), "tensor '{}' is missing", name);
  used_.insert(name);
  return entry->second;
}

const Weight& WeightSource::Find(const std::string& name, const Shape& shape) {
  const Weight& weight = Find(name);
  Require(weight.type.shape == shape, "tensor '{}' is {}, but the model's sizes make it {}", name,
          weight.type, shape);
  return weight;
}

int64_t WeightSource::Dim(const std::string& name, int axis) {
  const TensorType& type = Find(name).type;
  Require(type.rank() == 2 && type.elements() > 0, "tensor '{}' is {}, not a matrix", name, type);
  return type.shape[axis];
}

Weight WeightSource::Quantize(const std::string& name, const Weight& weight) {
  // Logits suffer most from 4 bits, so the matrices of the vocabulary keep 8.
  const TensorType type{name.starts_with("blk.") ? *quantized_ : DataType::kGgmlQ8,
                        weight.type.shape};
  const auto [rows, columns] = type.Dims<2>();
  if (columns % EncodingOf(type.dtype).block_values != 0) return weight;
  AlignedBytes blocks(type.bytes());
  for (int64_t row = 0; row < rows; ++row) {
    const std::vector<float> values = FloatsOf(RowsOf(weight, row, 1));
    Require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
            "tensor '{}' has a value that is not finite", name);
    EncodeBlocks(type.dtype, values, blocks.data() + row * ByteSize(type.dtype, columns));
  }
  for (const auto& file : builder_.graph().mapped_files) file->Release(weight.bytes);
  return {type, builder_.graph().Keep(std::move(blocks))};
}

TensorId WeightSource::Matrix(const std::string& name, Rows rows, int64_t columns) {
  Weight weight = RowsOf(Find(name, {rows.total, columns}), rows.first, rows.count);
  if (quantized_ && kFloatTypes.Contains(weight.type.dtype)) weight = Quantize(name, weight);
  if (reinterpret_cast<uintptr_t>(weight.bytes.data()) % ElementAlignment(weight.type.dtype) != 0) {
    weight.bytes = builder_.graph().Keep(AlignedBytes::CopyOf(weight.bytes));
  }
  return builder_.ConstantView(name, weight.type, weight.bytes);
}

TensorId WeightSource::Vector(const std::string& name, Rows values, double offset) {
  const Weight& weight = Find(name, {values.total});
  RequireSupported(kFloatTypes.Contains(weight.type.dtype),
                   "tensor '{}' is {}, where floats are wanted", name, weight.type);
  const std::vector<float> all = FloatsOf(weight);
  std::vector<float> part(all.begin() + values.first, all.begin() + values.first + values.count);
  for (float& value : part) value += static_cast<float>(offset);
  return builder_.Floats(part, {values.count});
}

void WeightSource::RequireAllUsed() const {
  for (const auto& [name, weight] : weights_) {
    RequireSupported(used_.contains(name), "tensor '{:.100}' has no place in this architecture",
                     name);
  }
}

}  // namespace circlet::llm
