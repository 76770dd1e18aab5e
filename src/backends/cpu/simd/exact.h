// Float operations that give just what the scalar ones give. On most processors those are the
// vector instructions. But 32-bit NEON takes subnormal numbers for zero, and for division and
// square roots has only estimates, which Highway refines to a few units in the last place. There,
// arithmetic goes lane by lane through the scalar unit, and comparisons are made on integers.
#pragma once

#include <algorithm>
#include <cmath>

#include "backends/cpu/simd/extremes.h"

CIRCLET_SIMD_BEGIN

using MF32 = hn::Mask<decltype(kF32)>;

namespace exact {

#if HWY_ARCH_ARM_V7

// The scalar registers s0 to s7 are the lanes of q0 and q1. GCC would move each through memory.
#define CIRCLET_BY_LANE(name, text)                                                             \
  HWY_INLINE VF32 name(VF32 a, VF32 b) {                                                        \
    register float32x4_t x asm("q0") = a.raw;                                                   \
    register float32x4_t y asm("q1") = b.raw;                                                   \
    asm(text " s0, s0, s4\n\t" text " s1, s1, s5\n\t" text " s2, s2, s6\n\t" text " s3, s3, s7" \
        : "+w"(x)                                                                               \
        : "w"(y));                                                                              \
    return VF32(x);                                                                             \
  }
CIRCLET_BY_LANE(Plus, "vadd.f32")
CIRCLET_BY_LANE(Minus, "vsub.f32")
CIRCLET_BY_LANE(Times, "vmul.f32")
CIRCLET_BY_LANE(Over, "vdiv.f32")
#undef CIRCLET_BY_LANE

HWY_INLINE VF32 Sqrt(VF32 x) {
  const float32x4_t v = x.raw;
  return VF32(float32x4_t{std::sqrt(v[0]), std::sqrt(v[1]), std::sqrt(v[2]), std::sqrt(v[3])});
}

// Integers in the order of the floats, with one for both zeros.
HWY_INLINE VI32 Rank(VF32 x) {
  const VI32 sign = hn::BroadcastSignBit(hn::BitCast(kI32, x));
  return (hn::AndNot(hn::SignBit(kI32), hn::BitCast(kI32, x)) ^ sign) - sign;
}

// NEON's own comparison is right wherever it does not find the two equal.
HWY_INLINE MF32 Equal(VF32 a, VF32 b) {
  return hn::And(a == b, hn::RebindMask(kF32, Rank(a) == Rank(b)));
}
HWY_INLINE MF32 Less(VF32 a, VF32 b) {
  return hn::And(a <= b, hn::RebindMask(kF32, Rank(a) < Rank(b)));
}
HWY_INLINE MF32 LessEqual(VF32 a, VF32 b) {
  return hn::AndNot(hn::RebindMask(kF32, Rank(a) > Rank(b)), a <= b);
}

HWY_INLINE VF32 Larger(VF32 a, VF32 b) {
  return hn::IfThenElse(hn::Or(Less(b, a), hn::IsNaN(a)), a, b);
}
HWY_INLINE VF32 Smaller(VF32 a, VF32 b) {
  return hn::IfThenElse(hn::Or(Less(a, b), hn::IsNaN(a)), a, b);
}
HWY_INLINE VF32 Clamp(VF32 x, VF32 low, VF32 high) { return Smaller(high, Larger(low, x)); }

HWY_INLINE float LargestLane(VF32 x) { return std::max({x.raw[0], x.raw[1], x.raw[2], x.raw[3]}); }
HWY_INLINE float SmallestLane(VF32 x) { return std::min({x.raw[0], x.raw[1], x.raw[2], x.raw[3]}); }

// For functions that only ask on which side of zero a tiny number is.
HWY_INLINE VF32 WithoutSubnormals(VF32 x) {
  const VF32 zero = hn::Zero(kF32);
  return hn::IfThenElse(hn::AndNot(Equal(x, zero), x == zero), x | Splat(0x1p-126f), x);
}

#else

HWY_INLINE VF32 Plus(VF32 a, VF32 b) { return a + b; }
HWY_INLINE VF32 Minus(VF32 a, VF32 b) { return a - b; }
HWY_INLINE VF32 Times(VF32 a, VF32 b) { return a * b; }
HWY_INLINE VF32 Over(VF32 a, VF32 b) { return a / b; }
HWY_INLINE VF32 Sqrt(VF32 x) { return hn::Sqrt(x); }
HWY_INLINE MF32 Equal(VF32 a, VF32 b) { return a == b; }
HWY_INLINE MF32 Less(VF32 a, VF32 b) { return a < b; }
HWY_INLINE MF32 LessEqual(VF32 a, VF32 b) { return a <= b; }
HWY_INLINE VF32 Larger(VF32 a, VF32 b) { return cpu::Larger(a, b); }
HWY_INLINE VF32 Smaller(VF32 a, VF32 b) { return cpu::Smaller(a, b); }
using cpu::Clamp;
HWY_INLINE float LargestLane(VF32 x) { return hn::GetLane(hn::MaxOfLanes(kF32, x)); }
HWY_INLINE float SmallestLane(VF32 x) { return hn::GetLane(hn::MinOfLanes(kF32, x)); }
HWY_INLINE VF32 WithoutSubnormals(VF32 x) { return x; }

#endif

// For code that takes either type.
HWY_INLINE auto Equal(VI32 a, VI32 b) { return a == b; }
HWY_INLINE VI32 Larger(VI32 a, VI32 b) { return hn::Max(a, b); }
HWY_INLINE int32_t LargestLane(VI32 x) { return hn::GetLane(hn::MaxOfLanes(kI32, x)); }

}  // namespace exact

CIRCLET_SIMD_END
