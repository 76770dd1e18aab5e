#pragma once

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

// Four floats from each of the columns 0, 4, 8 and so on, one group to each 128-bit block.
template <typename D>
HWY_INLINE hn::Vec<D> LoadQuads(D d, const float* const* columns, ptrdiff_t k) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, columns[0] + k);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, LoadQuads(half, columns + hn::MaxLanes(half), k),
                       LoadQuads(half, columns, k));
  }
}

// Lane c of rows[i] becomes columns[c][k + i].
HWY_INLINE void TransposeQuads(const float* const* columns, ptrdiff_t k, VF32 (&rows)[4]) {
  VF32 q[4];
  CIRCLET_UNROLL
  for (int i = 0; i < 4; ++i) q[i] = LoadQuads(kF32, columns + i, k);
#if HWY_ARCH_ARM_A64
  // A Cortex-A72 takes three times as long for a zip as for a trn.
  const float32x4x2_t upper = vtrnq_f32(q[0].raw, q[1].raw), lower = vtrnq_f32(q[2].raw, q[3].raw);
  CIRCLET_UNROLL
  for (int i = 0; i < 2; ++i) {
    float32x4_t first, second;
    asm("trn1 %0.2d, %2.2d, %3.2d\n\ttrn2 %1.2d, %2.2d, %3.2d"
        : "=&w"(first), "=w"(second)
        : "w"(upper.val[i]), "w"(lower.val[i]));
    rows[i] = VF32(first);
    rows[i + 2] = VF32(second);
  }
#else
  const VF32 even_low = hn::InterleaveLower(kF32, q[0], q[2]);
  const VF32 odd_low = hn::InterleaveLower(kF32, q[1], q[3]);
  const VF32 even_high = hn::InterleaveUpper(kF32, q[0], q[2]);
  const VF32 odd_high = hn::InterleaveUpper(kF32, q[1], q[3]);
  rows[0] = hn::InterleaveLower(kF32, even_low, odd_low);
  rows[1] = hn::InterleaveUpper(kF32, even_low, odd_low);
  rows[2] = hn::InterleaveLower(kF32, even_high, odd_high);
  rows[3] = hn::InterleaveUpper(kF32, even_high, odd_high);
#endif
}

CIRCLET_SIMD_END
