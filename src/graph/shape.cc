#include "graph/shape.h"

#include <algorithm>

#include "base/error.h"

namespace circlet {

Shape::Shape(std::span<const int64_t> dims) : rank_(static_cast<int32_t>(dims.size())) {
  RequireSupported(dims.size() <= kMaxRank, "rank {} is over the limit of {}", dims.size(),
                   kMaxRank);
  int64_t extent = 1;
  bool empty = false;
  for (const int64_t dim : dims) {
    Require(dim >= 0, "shape {} has a negative dimension", dims);
    RequireSupported(dim <= kMaxElements && extent * dim <= kMaxElements,
                     "shape {} is over the limit of {} elements in a tensor", dims, kMaxElements);
    extent *= std::max<int64_t>(dim, 1);
    empty |= dim == 0;
  }
  std::copy(dims.begin(), dims.end(), dims_.begin());
  elements_ = empty ? 0 : static_cast<int32_t>(extent);
}

std::vector<int64_t> Shape::ToVector() const { return {dims_.begin(), dims_.begin() + rank_}; }

int64_t Shape::Product(int begin, int end) const {
  int64_t product = 1;
  for (int axis = begin; axis < end; ++axis) product *= dims_[axis];
  return product;
}

std::array<int64_t, kMaxRank> Shape::Strides() const {
  std::array<int64_t, kMaxRank> strides{};
  int64_t stride = 1;
  for (int axis = rank_ - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= dims_[axis];
  }
  return strides;
}

int Shape::Axis(int64_t axis) const {
  Require(axis >= -rank_ && axis < rank_, "axis {} is out of range for shape {}", axis, *this);
  return static_cast<int>(axis < 0 ? axis + rank_ : axis);
}

Shape Shape::With(int axis, int64_t size) const {
  std::array<int64_t, kMaxRank> dims = dims_;
  dims[axis] = size;
  return std::span<const int64_t>(dims.data(), rank_);
}

Shape Shape::Without(int axis) const {
  std::array<int64_t, kMaxRank> dims = dims_;
  for (int i = axis; i + 1 < rank_; ++i) dims[i] = dims_[i + 1];
  return std::span<const int64_t>(dims.data(), rank_ - 1);
}

Shape Shape::Inserting(int axis, int64_t size) const {
  std::array<int64_t, kMaxRank + 1> dims{};
  for (int i = 0; i < rank_; ++i) dims[i < axis ? i : i + 1] = dims_[i];
  dims[axis] = size;
  return std::span<const int64_t>(dims.data(), rank_ + 1);
}

Shape Shape::PaddedTo(int rank) const {
  Shape padded = *this;
  while (padded.rank() < rank) padded = padded.Inserting(0, 1);
  return padded;
}

bool Shape::operator==(const Shape& other) const {
  return rank_ == other.rank_ && dims_ == other.dims_;
}

std::string ToString(const Shape& shape) { return ToString(shape.dims()); }

Shape Broadcast(const Shape& a, const Shape& b) {
  const int rank = std::max(a.rank(), b.rank());
  const Shape left = a.PaddedTo(rank);
  const Shape right = b.PaddedTo(rank);
  std::array<int64_t, kMaxRank> dims{};
  for (int axis = 0; axis < rank; ++axis) {
    Require(left[axis] == right[axis] || left[axis] == 1 || right[axis] == 1,
            "shapes {} and {} do not broadcast", a, b);
    dims[axis] = left[axis] == 1 ? right[axis] : left[axis];
  }
  return std::span<const int64_t>(dims.data(), rank);
}

}  // namespace circlet
