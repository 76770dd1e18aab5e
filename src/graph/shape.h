#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <vector>

namespace circlet {

inline constexpr int kMaxRank = 8;
// So every dimension and flat index fits an int32, and the product of any two fits an int64.
inline constexpr int64_t kMaxElements = INT32_MAX;

// Always valid: the constructors refuse a rank over kMaxRank, a negative dimension, and non-zero
// dimensions whose product is over kMaxElements.
class Shape {
 public:
  Shape() = default;  // A scalar.
  Shape(std::span<const int64_t> dims);
  Shape(const std::vector<int64_t>& dims) : Shape(std::span(dims)) {}
  Shape(std::initializer_list<int64_t> dims) : Shape(std::span(dims.begin(), dims.size())) {}

  int rank() const { return rank_; }
  int64_t elements() const { return elements_; }
  int64_t operator[](int axis) const { return dims_[axis]; }
  int64_t back() const { return rank_ == 0 ? 1 : dims_[rank_ - 1]; }  // 1 for a scalar.
  std::span<const int64_t> dims() const { return {dims_.data(), static_cast<size_t>(rank_)}; }
  std::vector<int64_t> ToVector() const;

  // The product of the dimensions in [begin, end).
  int64_t Product(int begin, int end) const;
  // Row-major strides, in elements.
  std::array<int64_t, kMaxRank> Strides() const;
  // An axis as models write it, negative from the end, in [0, rank). Throws if it is out of range.
  int Axis(int64_t axis) const;

  Shape With(int axis, int64_t size) const;
  Shape Without(int axis) const;
  Shape Inserting(int axis, int64_t size) const;
  Shape PaddedTo(int rank) const;  // With leading ones.

  bool operator==(const Shape& other) const;

 private:
  std::array<int64_t, kMaxRank> dims_{};
  int32_t elements_ = 1;
  int32_t rank_ = 0;
};

std::string ToString(const Shape& shape);

// NumPy's rule. Throws if the shapes do not fit.
Shape Broadcast(const Shape& a, const Shape& b);

}  // namespace circlet
