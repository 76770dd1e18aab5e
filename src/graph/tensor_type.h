#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include "circlet/data_type.h"
#include "graph/shape.h"

namespace circlet {

class TypeSet {
 public:
  constexpr TypeSet() = default;
  constexpr TypeSet(DataType type) : bits_(uint64_t{1} << static_cast<int>(type)) {}
  constexpr TypeSet(std::initializer_list<TypeSet> parts) {
    for (const TypeSet part : parts) bits_ |= part.bits_;
  }
  constexpr bool Contains(DataType type) const { return (bits_ & TypeSet(type).bits_) != 0; }

 private:
  uint64_t bits_ = 0;
};

std::string ToString(TypeSet types);  // "float32, int8"

inline constexpr TypeSet k8BitTypes = {DataType::kInt8, DataType::kUint8};
inline constexpr TypeSet kQuantizedTypes = {k8BitTypes, DataType::kInt16};
inline constexpr TypeSet kIndexTypes = {DataType::kInt32, DataType::kInt64};
inline constexpr TypeSet kIntegerTypes = {kQuantizedTypes, kIndexTypes, DataType::kUint16,
                                          DataType::kUint32, DataType::kUint64};
// The types with an ElementSize, which data movement can treat as bytes.
inline constexpr TypeSet kPlainTypes = {
    kIntegerTypes,      DataType::kFloat32, DataType::kFloat16,   DataType::kBFloat16,
    DataType::kFloat64, DataType::kBool,    DataType::kComplex64, DataType::kComplex128};

inline constexpr TypeSet kHalfTypes = {DataType::kFloat16, DataType::kBFloat16};
inline constexpr TypeSet kGgmlTypes = [] {
  TypeSet types;
  for (int type = static_cast<int>(DataType::kGgmlQ4); type < kDataTypeCount; ++type) {
    types = {types, static_cast<DataType>(type)};
  }
  return types;
}();

// The bytes that `elements` values take, packed types included. 0 for strings, which vary.
size_t ByteSize(DataType type, int64_t elements);

// What the address of a tensor's data must be a multiple of.
size_t ElementAlignment(DataType type);

// real = scale * (value - zero_point). The two lists are equally long and not empty. Whether their
// values and length suit an operator is for that operator to check.
struct Quantization {
  std::vector<float> scales;
  std::vector<int32_t> zero_points;
  int axis = 0;  // Of the scales, when there are several and no blocks.
  // If not 0, each run of this many values along the last axis has its own scale, in row order.
  int block_size = 0;

  bool operator==(const Quantization&) const = default;
};

struct TensorType {
  DataType dtype = DataType::kFloat32;
  Shape shape;
  std::shared_ptr<const Quantization> quantization;  // Null when there is none.

  int rank() const { return shape.rank(); }
  int64_t elements() const { return shape.elements(); }
  size_t bytes() const { return ByteSize(dtype, elements()); }

  bool quantized() const { return quantization != nullptr; }
  bool per_channel() const { return quantized() && quantization->scales.size() > 1; }
  // A single scale serves every channel. Without quantization both are 0, as in TFLite.
  float scale(int64_t channel = 0) const {
    return quantized() ? quantization->scales[per_channel() ? channel : 0] : 0;
  }
  int32_t zero_point(int64_t channel = 0) const {
    return quantized() ? quantization->zero_points[per_channel() ? channel : 0] : 0;
  }

  // For `const auto [n, h, w, c] = input.Dims<4>();`, once the rank is checked.
  template <int kRank>
  std::array<int64_t, kRank> Dims() const {
    std::array<int64_t, kRank> dims{};
    for (int axis = 0; axis < kRank; ++axis) dims[axis] = shape[axis];
    return dims;
  }
};

std::string ToString(const TensorType& type);  // "float32[1,5,4,3]"

bool SameQuantization(const TensorType& a, const TensorType& b);

std::shared_ptr<const Quantization> PerTensor(float scale, int32_t zero_point);

}  // namespace circlet
