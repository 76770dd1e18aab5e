#pragma once

// IEEE binary16 and bfloat16, held as their bits. Narrowing rounds to nearest, ties to even.

#include <bit>
#include <cstdint>

namespace circlet {

// It has no branch, which the zeros of pruned weights would make hard to predict.
inline float HalfToFloat(uint16_t half) {
  constexpr uint32_t kRebias = (127u - 15u) << 23;
  const uint32_t sign = (half & 0x8000u) << 16;
  const int32_t magnitude = half & 0x7fff;
  const uint32_t is_small = -uint32_t{magnitude < 0x400},
                 is_special = -uint32_t{magnitude >= 0x7c00};
  const uint32_t large = (magnitude << 13) + kRebias + (kRebias & is_special);
  const auto small = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24f);
  return std::bit_cast<float>(sign | (small & is_small) | (large & ~is_small));
}

inline uint16_t FloatToHalf(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000u;
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7fffffffu;
  uint32_t half = 0;
  if (magnitude >= std::bit_cast<uint32_t>(65536.0f)) {
    half = magnitude > 0x7f800000u ? 0x7e00 : 0x7c00;
  } else if (magnitude < std::bit_cast<uint32_t>(0x1p-14f)) {
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    half = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) -
           std::bit_cast<uint32_t>(0.5f);
  } else {
    half = (magnitude - ((127u - 15u) << 23) + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  }
  return static_cast<uint16_t>(sign | half);
}

inline float BFloat16ToFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t FloatToBFloat16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7fffffffu) > 0x7f800000u) return static_cast<uint16_t>((bits >> 16) | 0x40);
  return static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

}  // namespace circlet
