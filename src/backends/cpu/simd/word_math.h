// Arithmetic on vectors of 32-bit words, each of which holds one float32 or two float16. A kernel
// that is a template over these two serves both kinds of image.
#pragma once

#include "backends/cpu/simd/extremes.h"
#include "backends/cpu/simd/math.h"

CIRCLET_SIMD_BEGIN

struct Singles {
  static constexpr int kPerWord = 1;

  static HWY_INLINE VF32 Broadcast(float value) { return Splat(value); }
  static HWY_INLINE VF32 Add(VF32 a, VF32 b) { return a + b; }
  static HWY_INLINE VF32 Mul(VF32 a, VF32 b) { return a * b; }
  static HWY_INLINE VF32 MulAdd(VF32 a, VF32 b, VF32 sum) { return hn::MulAdd(a, b, sum); }
  // These keep a NaN in x. Max keeps one in either.
  static HWY_INLINE VF32 Raise(VF32 x, VF32 low) { return AtLeast(x, low); }
  static HWY_INLINE VF32 Lower(VF32 x, VF32 high) { return AtMost(x, high); }
  static HWY_INLINE VF32 Max(VF32 x, VF32 total) { return Larger(x, total); }
  static HWY_INLINE VF32 IfNegative(VF32 x, VF32 instead) {
    return hn::IfThenElse(x < hn::Zero(kF32), instead, x);
  }
  // Applies a function of float32 vectors.
  template <VF32 (*kFunction)(VF32)>
  static HWY_INLINE VF32 Apply(VF32 x) {
    return kFunction(x);
  }
};

#if HWY_ARCH_ARM_A64

// Needs Feature::kFp16, which the file's target lacks: hence the asm.
#define CIRCLET_HALF_ASM(text) ".arch_extension fp16\n\t" text

struct HalfPairs {
  static constexpr int kPerWord = 2;

  static HWY_INLINE VF32 Narrow(VF32 first, VF32 second) {
    return VF32(vreinterpretq_f32_f16(vcvt_high_f16_f32(vcvt_f16_f32(first.raw), second.raw)));
  }
  static HWY_INLINE VF32 WidenFirst(VF32 x) {
    return VF32(vcvt_f32_f16(vget_low_f16(vreinterpretq_f16_f32(x.raw))));
  }
  static HWY_INLINE VF32 WidenSecond(VF32 x) {
    return VF32(vcvt_high_f32_f16(vreinterpretq_f16_f32(x.raw)));
  }

  static HWY_INLINE VF32 Broadcast(float value) {
    return VF32(vreinterpretq_f32_f16(vdupq_n_f16(static_cast<float16_t>(value))));
  }

#define CIRCLET_HALF_OPERATION(name, mnemonic)            \
  static HWY_INLINE VF32 name(VF32 a, VF32 b) {           \
    float32x4_t result;                                   \
    asm(CIRCLET_HALF_ASM(mnemonic " %0.8h, %1.8h, %2.8h") \
        : "=w"(result)                                    \
        : "w"(a.raw), "w"(b.raw));                        \
    return VF32(result);                                  \
  }
  CIRCLET_HALF_OPERATION(Add, "fadd")
  CIRCLET_HALF_OPERATION(Mul, "fmul")
  CIRCLET_HALF_OPERATION(Raise, "fmax")
  CIRCLET_HALF_OPERATION(Lower, "fmin")
  CIRCLET_HALF_OPERATION(Max, "fmax")
#undef CIRCLET_HALF_OPERATION

  static HWY_INLINE VF32 MulAdd(VF32 a, VF32 b, VF32 sum) {
    float32x4_t raw = sum.raw;
    asm(CIRCLET_HALF_ASM("fmla %0.8h, %1.8h, %2.8h") : "+w"(raw) : "w"(a.raw), "w"(b.raw));
    return VF32(raw);
  }
  static HWY_INLINE VF32 IfNegative(VF32 x, VF32 instead) {
    return VF32(vbslq_f32(vreinterpretq_u32_u16(vcltzq_s16(vreinterpretq_s16_f32(x.raw))),
                          instead.raw, x.raw));
  }
  template <VF32 (*kFunction)(VF32)>
  static HWY_INLINE VF32 Apply(VF32 x) {
    return Narrow(kFunction(WidenFirst(x)), kFunction(WidenSecond(x)));
  }
};

#endif

template <typename Math>
HWY_INLINE VF32 ClampWords(VF32 x, VF32 low, VF32 high) {
  return Math::Lower(Math::Raise(x, low), high);
}

// Like its formula, it gives NaN at -infinity.
template <typename Math = Singles>
HWY_INLINE VF32 HardSwish(VF32 x) {
  const VF32 gate = Math::MulAdd(x, Math::Broadcast(1.0f / 6), Math::Broadcast(0.5f));
  return Math::Mul(x, ClampWords<Math>(gate, hn::Zero(kF32), Math::Broadcast(1)));
}

CIRCLET_SIMD_END
