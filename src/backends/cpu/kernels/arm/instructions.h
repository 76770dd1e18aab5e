// Single instructions as asm statements. That fixes their order, in which no result is needed at
// once, as in-order cores want; the compiler still assigns the registers.
#pragma once

#include <arm_neon.h>

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

// Operands of any alignment, which may be of any type.
using Any16 [[gnu::aligned(1), gnu::may_alias]] = int32x4_t;
using Any8 [[gnu::aligned(1), gnu::may_alias]] = int32x2_t;
using Any4 [[gnu::aligned(1), gnu::may_alias]] = float;
using Any2 [[gnu::aligned(1), gnu::may_alias]] = int16_t;

// The first kBytes of a vector; the rest is zero.
template <int kBytes = 16>
HWY_INLINE int32x4_t LoadInOrder(const void* from) {
  int32x4_t v;
#if HWY_ARCH_ARM_V7
  static_assert(kBytes == 16);
  v = vreinterpretq_s32_s8(vld1q_s8(static_cast<const int8_t*>(from)));
#else
  if constexpr (kBytes == 16) {
    asm volatile("ldr %q0, %1" : "=w"(v) : "m"(*static_cast<const Any16*>(from)));
  } else if constexpr (kBytes == 8) {
    asm volatile("ldr %d0, %1" : "=w"(v) : "m"(*static_cast<const Any8*>(from)));
  } else {
    asm volatile("ldr %s0, %1" : "=w"(v) : "m"(*static_cast<const Any4*>(from)));
  }
#endif
  return v;
}

// Defines name(result, a, b) as one instruction. Its operands are passed by value because GCC keeps
// an array in memory if an asm statement names one of its elements.
#define CIRCLET_INSTRUCTION(name, text, result_constraint)                       \
  template <int kLane = 0, typename Vector>                                      \
  HWY_INLINE Vector name(Vector result, Vector a, Vector b) {                    \
    asm volatile(text : result_constraint(result) : "w"(a), "w"(b), "i"(kLane)); \
    return result;                                                               \
  }
#if HWY_ARCH_ARM_V7
CIRCLET_INSTRUCTION(Smull, "vmull.s8 %q0, %e1, %e2", "=&w")
CIRCLET_INSTRUCTION(Smull2, "vmull.s8 %q0, %f1, %f2", "=&w")
CIRCLET_INSTRUCTION(Smlal, "vmlal.s8 %q0, %e1, %e2", "+w")
CIRCLET_INSTRUCTION(Smlal2, "vmlal.s8 %q0, %f1, %f2", "+w")
CIRCLET_INSTRUCTION(Sadalp, "vpadal.s16 %q0, %q1", "+w")
CIRCLET_INSTRUCTION(Sqrdmulh, "vqrdmulh.s32 %q0, %q1, %q2", "=w")
CIRCLET_INSTRUCTION(Sqshl, "vqshl.s32 %q0, %q1, %q2", "=w")
CIRCLET_INSTRUCTION(DecrementNegative, "vsra.s32 %q0, %q0, #31", "+w")
#else
CIRCLET_INSTRUCTION(Smull, "smull %0.8h, %1.8b, %2.8b", "=&w")
CIRCLET_INSTRUCTION(Smull2, "smull2 %0.8h, %1.16b, %2.16b", "=&w")
CIRCLET_INSTRUCTION(Smlal, "smlal %0.8h, %1.8b, %2.8b", "+w")
CIRCLET_INSTRUCTION(Smlal2, "smlal2 %0.8h, %1.16b, %2.16b", "+w")
CIRCLET_INSTRUCTION(Sadalp, "sadalp %0.4s, %1.8h", "+w")
CIRCLET_INSTRUCTION(Sqrdmulh, "sqrdmulh %0.4s, %1.4s, %2.4s", "=w")
CIRCLET_INSTRUCTION(Sqshl, "sqshl %0.4s, %1.4s, %2.4s", "=w")
CIRCLET_INSTRUCTION(DecrementNegative, "ssra %0.4s, %0.4s, #31", "+w")
CIRCLET_INSTRUCTION(Sdot, "sdot %0.4s, %1.16b, %2.4b[%c3]", "+w")
CIRCLET_INSTRUCTION(SdotLanes, "sdot %0.4s, %1.16b, %2.16b", "+w")
CIRCLET_INSTRUCTION(Smmla, "smmla %0.4s, %1.16b, %2.16b", "+w")
CIRCLET_INSTRUCTION(Fmla, "fmla %0.4s, %1.4s, %2.4s", "+w")
CIRCLET_INSTRUCTION(FmlaLane, "fmla %0.4s, %1.4s, %2.s[%c3]", "+w")

HWY_INLINE int32x4_t LowerHalves(int32x4_t a, int32x4_t b) {
  return vreinterpretq_s32_s64(vzip1q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}
HWY_INLINE int32x4_t UpperHalves(int32x4_t a, int32x4_t b) {
  return vreinterpretq_s32_s64(vzip2q_s64(vreinterpretq_s64_s32(a), vreinterpretq_s64_s32(b)));
}
#endif
#undef CIRCLET_INSTRUCTION

CIRCLET_SIMD_END
