// Correctly rounded division and square root. 32-bit NEON has only estimates, which Highway's `/`
// and Sqrt refine to a few units in the last place; there these take the scalar instructions.
#pragma once

#include <cmath>

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

#if HWY_ARCH_ARM_V7
HWY_INLINE VF32 ExactQuotient(VF32 a, VF32 b) { return VF32(a.raw / b.raw); }
HWY_INLINE VF32 ExactSqrt(VF32 x) {
  const float32x4_t v = x.raw;
  return VF32(float32x4_t{std::sqrt(v[0]), std::sqrt(v[1]), std::sqrt(v[2]), std::sqrt(v[3])});
}
#else
HWY_INLINE VF32 ExactQuotient(VF32 a, VF32 b) { return a / b; }
HWY_INLINE VF32 ExactSqrt(VF32 x) { return hn::Sqrt(x); }
#endif

CIRCLET_SIMD_END
