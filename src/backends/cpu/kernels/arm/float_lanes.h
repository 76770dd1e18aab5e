// The steps of the float GEMM's tile on Arm, which multiplies by one lane of a vector. So a row's
// inputs for several steps take one load.
#pragma once

#include "backends/cpu/simd/word_math.h"

#if HWY_ARCH_ARM

#include "backends/cpu/kernels/arm/instructions.h"

CIRCLET_SIMD_BEGIN

template <typename Math, int kLane>
HWY_INLINE VF32 MulAddLane(VF32 sum, VF32 b, VF32 a) {
  float32x4_t raw = sum.raw;
#if HWY_ARCH_ARM_A64
  if constexpr (Math::kPerWord == 2) {
    // It takes a lane only from the first 16 registers.
    asm volatile(CIRCLET_HALF_ASM("fmla %0.8h, %1.8h, %2.h[%c3]")
                 : "+w"(raw)
                 : "w"(b.raw), "x"(a.raw), "i"(kLane));
  } else {
    raw = FmlaLane<kLane>(raw, b.raw, a.raw);
  }
#else
  // Only the unfused instruction takes a lane, and only from the first eight registers.
  asm volatile(
      ".if %c3 < 2\n\tvmla.f32 %q0, %q1, %e2[%c4]\n\t.else\n\tvmla.f32 %q0, %q1, %f2[%c4]\n\t.endif"
      : "+w"(raw)
      : "w"(b.raw), "t"(a.raw), "i"(kLane), "i"(kLane % 2));
#endif
  return VF32(raw);
}

// 32-bit Arm's loads take no offset, but move their pointer for free.
HWY_INLINE VF32 LoadNext(const float*& from) {
  const VF32 v = hn::Load(kF32, from);
  from += kLanes;
  if constexpr (HWY_ARCH_ARM_V7) asm("" : "+r"(from));
  return v;
}

// The asm fixes the order, in which each vector of b is loaded a whole step before it is needed.
template <typename Math, int kSteps, int kLane = 0, int kRows, int kVectors>
HWY_INLINE void MultiplyLanes(const VF32 (&a)[kRows], VF32 (&weights)[kVectors], const float* b,
                              VF32 (&sums)[kRows][kVectors]) {
  CIRCLET_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    CIRCLET_UNROLL
    for (int r = 0; r < kRows; ++r) {
      sums[r][v] = MulAddLane<Math, kLane>(sums[r][v], weights[v], a[r]);
    }
    if (kLane + 1 < kSteps) weights[v] = LoadNext(b);
  }
  if constexpr (kLane + 1 < kSteps) MultiplyLanes<Math, kSteps, kLane + 1>(a, weights, b, sums);
}

// Takes 1 or kLanes words of each row.
template <typename Math, int kWords, int kRows, int kVectors>
HWY_INLINE void MultiplyByLanes(const float* const (&rows)[kRows], ptrdiff_t k, const float* b,
                                VF32 (&sums)[kRows][kVectors]) {
  VF32 a[kRows], weights[kVectors];
  CIRCLET_UNROLL
  for (int r = 0; r < kRows; ++r) {
    a[r] = kWords == 1 ? Splat(rows[r][k]) : hn::LoadU(kF32, rows[r] + k);
  }
  CIRCLET_UNROLL
  for (int v = 0; v < kVectors; ++v) weights[v] = LoadNext(b);
  MultiplyLanes<Math, kWords * Math::kPerWord>(a, weights, b, sums);
}

CIRCLET_SIMD_END

#endif
