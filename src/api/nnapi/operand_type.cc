#include "operand_type.h"

#include <algorithm>
#include <cmath>

#include "status.h"

namespace circlet::nnapi {
namespace {

using enum DataType;

enum class Scale { kNone, kOptional, kRequired };

struct CodeFacts {
  DataType dtype;
  bool tensor;
  Scale scale = Scale::kNone;
  int32_t lowest_zero_point = 0;
  int32_t highest_zero_point = 0;
};

// By OperandCode.
constexpr CodeFacts kCodes[] = {
    {kFloat32, false},
    {kInt32, false},
    {kUint32, false},
    {kFloat32, true},
    {kInt32, true, Scale::kOptional},
    {kUint8, true, Scale::kRequired, 0, UINT8_MAX},
    {kBool, false},
    {kInt16, true, Scale::kRequired},
    {kFloat16, true},
    {kBool, true},
    {kFloat16, false},
    {kInt8, true},
    {kUint16, true, Scale::kRequired, 0, UINT16_MAX},
    {kInt8, true, Scale::kRequired},
    {kInt8, true, Scale::kRequired, INT8_MIN, INT8_MAX},
    {kOpaque, false},
};

void CheckQuantization(const OperandType& type) {
  const CodeFacts& facts = kCodes[type.code];
  if (facts.scale == Scale::kNone) return;
  RequireArgument(std::isfinite(type.scale) &&
                      (facts.scale == Scale::kRequired ? type.scale > 0 : type.scale >= 0),
                  "operand type {} cannot have scale {}", type.code, type.scale);
  RequireArgument(
      type.zero_point >= facts.lowest_zero_point && type.zero_point <= facts.highest_zero_point,
      "operand type {} cannot have zero point {}", type.code, type.zero_point);
}

}  // namespace

OperandType OperandType::From(const ANeuralNetworksOperandType& type) {
  RequireArgument(type.type >= 0 && type.type < std::ssize(kCodes), "there is no operand type {}",
                  type.type);
  const CodeFacts& facts = kCodes[type.type];
  RequireArgument(facts.tensor || type.dimensionCount == 0, "a scalar cannot have dimensions");
  RequireArgument(type.dimensionCount <= kMaxRank, "rank {} is over the limit of {}",
                  type.dimensionCount, kMaxRank);
  RequireArray(type.dimensions, type.dimensionCount);
  const bool scaled = facts.scale != Scale::kNone;
  OperandType result = {type.type,
                        {type.dimensions, type.dimensions + type.dimensionCount},
                        scaled ? type.scale : 0,
                        scaled ? type.zeroPoint : 0};
  CheckQuantization(result);
  result.bytes();  // Refuses a shape that is too large.
  return result;
}

bool OperandType::is_tensor() const { return kCodes[code].tensor; }

DataType OperandType::dtype() const { return kCodes[code].dtype; }

bool OperandType::fully_known() const {
  return !is_tensor() || (!dims.empty() && std::count(dims.begin(), dims.end(), 0) == 0);
}

size_t OperandType::bytes() const { return Shape(dims).elements() * ElementSize(dtype()); }

bool OperandType::SameElements(const OperandType& other) const {
  return code == other.code && scale == other.scale && zero_point == other.zero_point;
}

bool OperandType::Admits(std::span<const int64_t> shape) const {
  return (is_tensor() && dims.empty()) ||
         std::equal(dims.begin(), dims.end(), shape.begin(), shape.end(),
                    [](int64_t known, int64_t size) { return known == 0 || known == size; });
}

void OperandType::Merge(const OperandType& other) {
  RequireArgument(SameElements(other),
                  "type {} with scale {} and zero point {} was given; expected {}, {} and {}",
                  other.code, other.scale, other.zero_point, code, scale, zero_point);
  if (other.dims.empty()) return;
  std::vector<int64_t> merged = other.dims;
  for (size_t i = 0; i < std::min(dims.size(), merged.size()); ++i) {
    if (merged[i] == 0) merged[i] = dims[i];
  }
  RequireArgument(Admits(merged), "dimensions {} were given; expected {}", other.dims, dims);
  dims = std::move(merged);
}

}  // namespace circlet::nnapi
