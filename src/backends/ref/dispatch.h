#pragma once

#include <cstdint>
#include <type_traits>

#include "base/error.h"
#include "circlet/data_type.h"

namespace circlet::ref {

// Whether tensors of `type` hold values of T. Bool tensors hold uint8_t, since any byte may occur.
template <typename T>
constexpr bool Holds(DataType type) {
  switch (type) {
    case DataType::kFloat32:
      return std::is_same_v<T, float>;
    case DataType::kFloat64:
      return std::is_same_v<T, double>;
    case DataType::kInt8:
      return std::is_same_v<T, int8_t>;
    case DataType::kBool:
    case DataType::kUint8:
      return std::is_same_v<T, uint8_t>;
    case DataType::kInt16:
      return std::is_same_v<T, int16_t>;
    case DataType::kUint16:
      return std::is_same_v<T, uint16_t>;
    case DataType::kInt32:
      return std::is_same_v<T, int32_t>;
    case DataType::kUint32:
      return std::is_same_v<T, uint32_t>;
    case DataType::kInt64:
      return std::is_same_v<T, int64_t>;
    case DataType::kUint64:
      return std::is_same_v<T, uint64_t>;
    default:
      return false;
  }
}

// Calls `body(T{})` for the one of Ts that `type` holds:
//   Dispatch<float, int32_t>(input.dtype, [&]<typename T>(T) { ... });
template <typename... Ts, typename Body>
void Dispatch(DataType type, const Body& body) {
  const bool found = ((Holds<Ts>(type) && (body(Ts{}), true)) || ...);
  RequireSupported(found, "type {} is not implemented", type);
}

}  // namespace circlet::ref
