#pragma once

// Integers of 2 or 4 bits, which fill each byte from its low end.

#include <cstddef>
#include <cstdint>

#include "graph/bound_node.h"

namespace circlet {

inline constexpr TypeSet kPackedTypes = {DataType::kInt2, DataType::kInt4, DataType::kUint4};

constexpr int PackedBits(DataType type) { return type == DataType::kInt2 ? 2 : 4; }

inline int32_t PackedAt(const void* data, DataType type, int64_t index) {
  const int bits = PackedBits(type);
  const int byte = static_cast<const uint8_t*>(data)[index * bits / 8];
  const int value = (byte >> (index * bits % 8)) & ((1 << bits) - 1);
  const int sign = type == DataType::kUint4 ? 0 : 1 << (bits - 1);
  return (value ^ sign) - sign;
}

// Elements are stored in order, which leaves the rest of a last byte zero.
inline void AppendPacked(int32_t value, void* data, DataType type, int64_t index) {
  const int bits = PackedBits(type);
  const auto shift = static_cast<int>(index * bits % 8);
  uint8_t& byte = static_cast<uint8_t*>(data)[index * bits / 8];
  byte = static_cast<uint8_t>((shift == 0 ? 0 : byte) | (value & ((1 << bits) - 1)) << shift);
}

// Element `index` of a tensor of any integer type, packed or not.
inline int64_t StoredAt(const void* data, DataType type, int64_t index) {
  return kPackedTypes.Contains(type) ? PackedAt(data, type, index) : IntegerAt(data, type, index);
}

}  // namespace circlet
