// AMX's loads, stores and configuration.
#pragma once

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

// GCC 12's tile intrinsics do not tell the optimizer which memory they touch.
template <int kTile>
HWY_INLINE void LoadTile(const void* from, size_t stride) {
  asm volatile("tileloadd (%0,%1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
}

// For data that should not push the weights out of L1.
template <int kTile>
HWY_INLINE void StreamTile(const void* from, size_t stride) {
  asm volatile("tileloaddt1 (%0,%1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
}

template <int kTile>
HWY_INLINE void StoreTile(void* to, size_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1)" ::"r"(to), "r"(stride), "i"(kTile) : "memory");
}

[[maybe_unused]] void ConfigureTiles() {
  struct alignas(64) Configuration {
    uint8_t palette[16];
    uint16_t row_bytes[16];
    uint8_t rows[16];
  };
  static constexpr Configuration kFullTiles = {
      {1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  asm volatile("ldtilecfg %0" ::"m"(kFullTiles));
}

[[maybe_unused]] void ReleaseTiles() { asm volatile("tilerelease"); }

CIRCLET_SIMD_END
