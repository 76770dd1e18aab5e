// Copies a GEMM's input in the sign and the width that a micro-kernel multiplies.
#pragma once

#include "backends/cpu/kernels/intrinsics.h"

CIRCLET_SIMD_BEGIN

template <int kGroupSize>
HWY_INLINE void StageVector(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  if constexpr (kGroupSize == 4) {
    StoreUpTo(LoadUpTo(kU8, from, count) ^ hn::Set(kU8, flip), kU8, to, count);
  } else {
    constexpr hn::FixedTag<uint8_t, kVectorBytes / 2> kHalf;
    const VI16 words = hn::PromoteTo(kI16, LoadUpTo(kHalf, from, count)) ^ hn::Set(kI16, flip);
    StoreUpTo(hn::BitCast(kU8, words), kU8, to, 2 * count);
  }
}

template <int kGroupSize>
void Stage(const uint8_t* from, size_t count, uint8_t flip, uint8_t* to) {
  constexpr size_t kStep = kLanes * kGroupSize;
  constexpr size_t kBytes = 4 / kGroupSize;
  if (count < kStep) return StageVector<kGroupSize>(from, count, flip, to);
  const size_t last = count - kStep;
  for (size_t i = 0; i < last; i += kStep)
    StageVector<kGroupSize>(from + i, kStep, flip, to + i * kBytes);
  StageVector<kGroupSize>(from + last, kStep, flip, to + last * kBytes);
}

CIRCLET_SIMD_END
