#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "base/half.h"
#include "graph/bound_node.h"

namespace circlet::ref {

// An integer that compares as element i does, and is 0 if that is. All NaNs are equal and above
// every number; in the total order, a NaN or a zero goes by its sign.
inline int64_t OrderKeyAt(const void* data, DataType type, int64_t i, bool total_order = false) {
  double value = 0;
  switch (type) {
    case DataType::kFloat64:
      value = static_cast<const double*>(data)[i];
      break;
    case DataType::kFloat32:
      value = static_cast<const float*>(data)[i];
      break;
    case DataType::kFloat16:
      value = HalfToFloat(static_cast<const uint16_t*>(data)[i]);
      break;
    case DataType::kBFloat16:
      value = BFloat16ToFloat(static_cast<const uint16_t*>(data)[i]);
      break;
    case DataType::kBool:
      return static_cast<const uint8_t*>(data)[i] != 0;
    default:
      return IntegerAt(data, type, i);
  }
  const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
  if (total_order) return std::signbit(value) ? ~magnitude : magnitude;
  if (std::isnan(value)) return INT64_MAX;
  return value < 0 ? -magnitude : magnitude;
}

}  // namespace circlet::ref
