#include "support/tensors.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "base/error.h"
#include "base/half.h"
#include "graph/bound_node.h"
#include "graph/strings.h"
#include "ops/fixed_point.h"

namespace circlet::test {
namespace {

constexpr TypeSet kFloatTypes = {DataType::kFloat32,  DataType::kFloat16,   DataType::kFloat64,
                                 DataType::kBFloat16, DataType::kComplex64, DataType::kComplex128};

// Complex values count as their two parts.
int64_t RealCount(const TensorType& type) {
  const bool complex = type.dtype == DataType::kComplex64 || type.dtype == DataType::kComplex128;
  return type.elements() * (complex ? 2 : 1);
}

template <typename T>
void Store(Value& value, int64_t index, T element) {
  std::memcpy(&value.bytes[index * sizeof(T)], &element, sizeof(T));
}

void Set(Value& value, int64_t index, double real) {
  switch (value.type.dtype) {
    case DataType::kFloat32:
    case DataType::kComplex64:
      return Store(value, index, static_cast<float>(real));
    case DataType::kFloat64:
    case DataType::kComplex128:
      return Store(value, index, real);
    case DataType::kFloat16:
      return Store(value, index, FloatToHalf(static_cast<float>(real)));
    case DataType::kBFloat16:
      return Store(value, index, FloatToBFloat16(static_cast<float>(real)));
    case DataType::kInt4:
    case DataType::kUint4:
      value.bytes[index / 2] |=
          static_cast<std::byte>((std::llround(real) & 15) << (index % 2 * 4));
      return;
    default:
      const int64_t integer = std::llround(real);
      const size_t size = ElementSize(value.type.dtype);
      std::memcpy(&value.bytes[index * size], &integer, size);
  }
}

}  // namespace

// SplitMix64.
uint64_t Rng::Next() {
  uint64_t z = state_ += 0x9e3779b97f4a7c15;
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
  z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
  return z ^ (z >> 31);
}

int64_t Rng::Int(int64_t lowest, int64_t highest) {
  return lowest + static_cast<int64_t>(Next() % static_cast<uint64_t>(highest - lowest + 1));
}

float Rng::Real(float lowest, float highest) {
  return lowest + (highest - lowest) * static_cast<float>(Next() >> 40) * 0x1p-24f;
}

double Value::At(int64_t index) const {
  const void* data = bytes.data();
  switch (type.dtype) {
    case DataType::kFloat32:
    case DataType::kComplex64:
      return static_cast<const float*>(data)[index];
    case DataType::kFloat64:
    case DataType::kComplex128:
      return static_cast<const double*>(data)[index];
    case DataType::kFloat16:
      return HalfToFloat(static_cast<const uint16_t*>(data)[index]);
    case DataType::kBFloat16:
      return BFloat16ToFloat(static_cast<const uint16_t*>(data)[index]);
    case DataType::kBool:
      return static_cast<const uint8_t*>(data)[index];
    default:
      return static_cast<double>(IntegerAt(data, type.dtype, index));
  }
}

bool Value::operator==(const Value& other) const {
  return type.dtype == other.type.dtype && type.shape == other.type.shape && bytes == other.bytes;
}

void PrintTo(const Value& value, std::ostream* out) {
  constexpr int64_t kMostShown = 64;
  *out << ToString(value.type);
  for (int64_t i = 0; i < std::min(RealCount(value.type), kMostShown); ++i) {
    if (value.type.dtype == DataType::kString) {
      *out << " '" << StringAt(value.bytes.data(), i) << "'";
    } else if (kPlainTypes.Contains(value.type.dtype)) {
      *out << " " << value.At(i);
    }
  }
}

TensorType Type(DataType dtype, const Shape& shape) { return {dtype, shape, nullptr}; }

TensorType Type(DataType dtype, const Shape& shape, float scale, int32_t zero_point) {
  return {dtype, shape, PerTensor(scale, zero_point)};
}

TensorType PerChannel(DataType dtype, const Shape& shape, const std::vector<float>& scales,
                      int axis) {
  return {dtype, shape,
          std::make_shared<Quantization>(
              Quantization{scales, std::vector<int32_t>(scales.size()), axis})};
}

Value Zeros(const TensorType& type) { return {type, std::vector<std::byte>(type.bytes())}; }

Value Make(const TensorType& type, const std::vector<double>& values) {
  RequireArgument(std::ssize(values) == RealCount(type), "{} values for {}", values.size(), type);
  Value value = Zeros(type);
  for (int64_t i = 0; i < RealCount(type); ++i) Set(value, i, values[i]);
  return value;
}

Value F32(const Shape& shape, const std::vector<double>& values) {
  return Make(Type(DataType::kFloat32, shape), values);
}

Value I32(const Shape& shape, const std::vector<double>& values) {
  return Make(Type(DataType::kInt32, shape), values);
}

Value Ints(const std::vector<int64_t>& values) {
  return I32({std::ssize(values)}, {values.begin(), values.end()});
}

Value Strings(const Shape& shape, const std::vector<std::string>& values) {
  Value value{Type(DataType::kString, shape),
              std::vector<std::byte>(StringTensorBytes(shape.elements(), Join(values, "").size()))};
  StringWriter writer(value.bytes.data(), shape.elements());
  for (const std::string& text : values) writer.Append(text);
  return value;
}

Value Random(const TensorType& type, Rng& rng) {
  if (kFloatTypes.Contains(type.dtype)) return Random(type, rng, -1, 1);
  if (type.dtype == DataType::kBool) return Random(type, rng, 0, 1);
  if (ElementSize(type.dtype) > 2) return Random(type, rng, -1000, 1000);
  return Random(type, rng, RangeOf(type.dtype).min, RangeOf(type.dtype).max);
}

Value Random(const TensorType& type, Rng& rng, double lowest, double highest) {
  Value value = Zeros(type);
  for (int64_t i = 0; i < RealCount(type); ++i) {
    Set(value, i,
        kFloatTypes.Contains(type.dtype)
            ? double{rng.Real(static_cast<float>(lowest), static_cast<float>(highest))}
            : static_cast<double>(rng.Int(std::llround(lowest), std::llround(highest))));
  }
  return value;
}

std::string Difference(const Value& actual, const Value& expected, double tolerance, int steps) {
  if (actual == expected) return "";
  if (actual.type.dtype != expected.type.dtype || actual.type.shape != expected.type.shape) {
    return Format("is {}; expected {}", actual.type, expected.type);
  }
  if (!kPlainTypes.Contains(expected.type.dtype)) return "holds other bytes";
  const bool floats = kFloatTypes.Contains(expected.type.dtype);
  double largest = 0;
  for (int64_t i = 0; floats && i < RealCount(expected.type); ++i) {
    if (std::isfinite(expected.At(i))) largest = std::max(largest, std::abs(expected.At(i)));
  }
  const double allowed = floats ? tolerance * largest : steps;
  for (int64_t i = 0; i < RealCount(expected.type); ++i) {
    const double got = actual.At(i);
    const double want = expected.At(i);
    if (got == want || (std::isnan(got) && std::isnan(want)) || std::abs(got - want) <= allowed)
      continue;
    return Format("element {} of {} is {}; expected {} within {}", i, expected.type, got, want,
                  allowed);
  }
  // Two int64 values can differ by less than a double shows.
  return floats || steps > 0 ? "" : "differs in the low bits of a 64-bit integer";
}

}  // namespace circlet::test
