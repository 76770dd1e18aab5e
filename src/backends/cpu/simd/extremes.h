// The larger and the smaller of two floats, and NaN if either is. A running total belongs in b,
// which is not tested.
#pragma once

#include "backends/cpu/simd/math.h"

CIRCLET_SIMD_BEGIN

#if HWY_ARCH_ARM
HWY_INLINE VF32 Larger(VF32 a, VF32 b) { return AtLeast(b, a); }
HWY_INLINE VF32 Smaller(VF32 a, VF32 b) { return AtMost(b, a); }
#else
HWY_INLINE VF32 Larger(VF32 a, VF32 b) { return hn::IfThenElse(a == a, AtLeast(b, a), a); }
HWY_INLINE VF32 Smaller(VF32 a, VF32 b) { return hn::IfThenElse(a == a, AtMost(b, a), a); }
#endif

HWY_INLINE bool HasNan(VF32 x) { return !hn::AllTrue(kF32, x == x); }

CIRCLET_SIMD_END
