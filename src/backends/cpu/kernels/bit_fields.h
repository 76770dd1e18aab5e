// Fields of a few bits within each byte of a vector.
#pragma once

#include "backends/cpu/kernels/intrinsics.h"

CIRCLET_SIMD_BEGIN

// Moves bit kFrom of each byte to bit kTo. What comes in at a byte's end is unspecified.
template <int kFrom, int kTo>
HWY_INLINE VU8 ShiftBits(VU8 bytes) {
  auto words = hn::BitCast(kU32, bytes);
  if constexpr (kFrom > kTo) words = hn::ShiftRight<kFrom - kTo>(words);
  if constexpr (kFrom < kTo) words = hn::ShiftLeft<kTo - kFrom>(words);
  return hn::BitCast(kU8, words);
}

// Bits [kFrom, kFrom + kCount) of each byte, moved to start at bit kTo.
template <int kFrom, int kCount, int kTo>
HWY_INLINE VU8 MoveBits(VU8 bytes) {
  if constexpr (HWY_ARCH_ARM && kFrom + kCount == 8 && kTo == 0)
    return hn::ShiftRight<kFrom>(bytes);
  return ShiftBits<kFrom, kTo>(bytes) & hn::Set(kU8, ((1 << kCount) - 1) << kTo);
}

CIRCLET_SIMD_END
