#pragma once

#include <cstdint>

namespace circlet::ref {

// Element `index` of a uint4 or int4 tensor.
inline int32_t Uint4At(const void* data, int64_t index) {
  return (static_cast<const uint8_t*>(data)[index / 2] >> (index % 2 * 4)) & 15;
}
inline int32_t Int4At(const void* data, int64_t index) { return (Uint4At(data, index) ^ 8) - 8; }

}  // namespace circlet::ref
