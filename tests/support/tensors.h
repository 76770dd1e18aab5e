#pragma once

#include <cstring>
#include <iosfwd>
#include <span>
#include <string>
#include <vector>

#include "graph/tensor_type.h"

namespace circlet::test {

// Seeded, and the same with every standard library.
class Rng {
 public:
  explicit Rng(uint64_t seed) : state_(seed) {}
  uint64_t Next();
  int64_t Int(int64_t lowest, int64_t highest);  // Both included.
  float Real(float lowest, float highest);
  bool Chance(double probability) { return Real(0, 1) < probability; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Int(0, static_cast<int64_t>(choices.size()) - 1)];
  }

 private:
  uint64_t state_;
};

struct Value {
  TensorType type;
  std::vector<std::byte> bytes;

  template <typename T>
  std::vector<T> As() const {
    const auto* values = reinterpret_cast<const T*>(bytes.data());
    return {values, values + bytes.size() / sizeof(T)};
  }
  double At(int64_t index) const;  // Of any real type, not dequantized.

  // Type, shape and bytes; not quantization.
  bool operator==(const Value& other) const;
};

void PrintTo(const Value& value, std::ostream* out);

TensorType Type(DataType dtype, const Shape& shape = {});
TensorType Type(DataType dtype, const Shape& shape, float scale, int32_t zero_point);
TensorType PerChannel(DataType dtype, const Shape& shape, const std::vector<float>& scales,
                      int axis);

// Of any real type; the values are converted to it as they are, not quantized.
Value Make(const TensorType& type, const std::vector<double>& values);
Value F32(const Shape& shape, const std::vector<double>& values);
Value I32(const Shape& shape, const std::vector<double>& values);
Value Ints(const std::vector<int64_t>& values);  // A vector of int32.
Value Strings(const Shape& shape, const std::vector<std::string>& values);
Value Zeros(const TensorType& type);

// Floats in [-1, 1], narrow integers over their whole range, and wider ones in [-1000, 1000].
Value Random(const TensorType& type, Rng& rng);
Value Random(const TensorType& type, Rng& rng, double lowest, double highest);

// Where `actual` first departs from `expected`, or empty. Floats may differ by `tolerance` times
// the largest finite magnitude in `expected`, and integers by `steps`.
std::string Difference(const Value& actual, const Value& expected, double tolerance, int steps = 0);

}  // namespace circlet::test
