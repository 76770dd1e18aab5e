#pragma once

#include <array>
#include <cstdint>

#include "backend_api/plan_builder.h"

namespace circlet::ref {

// A step's input of any integer type.
class Indices {
 public:
  Indices(PlanBuilder& builder, const Operand& tensor)
      : buffer_(builder.Read(tensor)), type_(tensor.dtype) {}

  int64_t operator[](int64_t i) const { return IntegerAt(buffer_.data(), type_, i); }

  // Element i, which must be in [0, limit).
  int64_t Below(int64_t limit, int64_t i) const {
    const int64_t index = (*this)[i];
    RequireValue(index >= 0 && index < limit, "index {} is out of range [0, {})", index, limit);
    return index;
  }

  // The row-major position in `shape` of the coordinates that start at element `first`.
  int64_t Position(const Shape& shape, int64_t first) const {
    int64_t position = 0;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      position = position * shape[axis] + Below(shape[axis], first + axis);
    }
    return position;
  }

 private:
  Buffer buffer_;
  DataType type_;
};

// The coordinates of a row-major position in `shape`.
inline std::array<int64_t, kMaxRank> Coordinates(const Shape& shape, int64_t position) {
  std::array<int64_t, kMaxRank> coordinates{};
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

// Sets element `index` of an int16, int32 or int64 tensor.
inline void StoreIndex(void* data, DataType type, int64_t index, int64_t value) {
  if (type == DataType::kInt16) {
    static_cast<int16_t*>(data)[index] = static_cast<int16_t>(value);
  } else if (type == DataType::kInt32) {
    static_cast<int32_t*>(data)[index] = static_cast<int32_t>(value);
  } else {
    static_cast<int64_t*>(data)[index] = value;
  }
}

}  // namespace circlet::ref
