// Float functions on whole vectors. Each maps NaN to NaN, has the true limit at infinity, and is
// within a few units in the last place unless it says otherwise.
#pragma once

#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

// max(x, low) and min(x, high) that keep a NaN in x, as std::max(x, low) does.
#if HWY_ARCH_ARM
HWY_INLINE VF32 AtLeast(VF32 x, VF32 low) { return VF32(vmaxq_f32(x.raw, low.raw)); }
HWY_INLINE VF32 AtMost(VF32 x, VF32 high) { return VF32(vminq_f32(x.raw, high.raw)); }
#else
HWY_INLINE VF32 AtLeast(VF32 x, VF32 low) { return hn::Max(low, x); }
HWY_INLINE VF32 AtMost(VF32 x, VF32 high) { return hn::Min(high, x); }
#endif

HWY_INLINE VF32 Clamp(VF32 x, VF32 low, VF32 high) { return AtMost(AtLeast(x, low), high); }

// c0 + c1 x + c2 x^2 + ... An object must be static.
template <size_t kCount>
class Polynomial {
 public:
  template <typename... Floats>
  constexpr explicit Polynomial(Floats... given) {
    const float coefficients[] = {given...};
    for (size_t i = 0; i < kCount * kCopies; ++i)
      copies_[i / kCopies][i % kCopies] = coefficients[i / kCopies];
  }

  HWY_INLINE VF32 operator()(VF32 x) const {
    VF32 sum = Splat(copies_[kCount - 1][0]);
    CIRCLET_UNROLL
    for (int i = kCount - 2; i >= 0; --i)
      sum = hn::MulAdd(sum, x, ForAdding(Splat(copies_[i][0]), copies_[i], sum));
    return sum;
  }

 private:
  static constexpr size_t kCopies = HWY_ARCH_ARM_A64 ? kLanes : 1;
  alignas(kCopies * sizeof(float)) float copies_[kCount][kCopies] = {};
};

template <typename... Floats>
Polynomial(Floats...) -> Polynomial<sizeof...(Floats)>;

// a / b within two units in the last place, for b >= 1. Arm's cores take long to divide.
HWY_INLINE VF32 Quotient(VF32 a, VF32 b) {
#if HWY_ARCH_ARM
  float32x4_t inverse = vrecpeq_f32(b.raw);
  inverse = vmulq_f32(inverse, vrecpsq_f32(b.raw, inverse));
  return VF32(vmulq_f32(vmulq_f32(a.raw, inverse), vrecpsq_f32(b.raw, inverse)));
#else
  return a / b;
#endif
}

// e^x = 2^n (1 + fraction), with n in the low bits of `exponent`, already biased by 127.
struct ExpParts {
  VI32 exponent;
  VF32 fraction;
};

HWY_INLINE ExpParts SplitExp(VF32 x) {
  const VF32 rounder = Splat(0x1.8p23f + 127);  // Adding it rounds to an integer.
  const VF32 biased = hn::MulAdd(x, Splat(1.44269504f), rounder);
  const VF32 n = biased - rounder;
  // ln 2 in two parts, the first short enough that its product with n is exact.
  const VF32 r = hn::MulAdd(n, Splat(2.12194440e-4f), hn::MulAdd(n, Splat(-0.693359375f), x));
  // A Chebyshev fit of (e^r - 1) / r for |r| <= ln(2) / 2.
  static constexpr Polynomial kFit(1.0f, 0.500000005f, 0.166665411f, 0.0416663528f, 0.00836676592f,
                                   0.00139411189f);
  return {hn::BitCast(kI32, biased), r * kFit(r)};
}

HWY_INLINE VF32 PowerOfTwo(VI32 biased) { return hn::BitCast(kF32, hn::ShiftLeft<23>(biased)); }

// e^x for x <= 0. Results below the smallest normal number may be zero.
HWY_INLINE VF32 ExpOfNegative(VF32 x) {
  const ExpParts parts = SplitExp(AtLeast(x, Splat(-88.0f)));  // There the biased exponent is 0.
  const VF32 scale = PowerOfTwo(parts.exponent);
  return hn::MulAdd(parts.fraction, scale, scale);
}

HWY_INLINE VF32 Exp(VF32 x) {
  // Beyond these bounds the result is 0 or infinity. Two factors reach both ends of the range.
  const ExpParts parts = SplitExp(Clamp(x, Splat(-104.0f), Splat(89.0f)));
  const VI32 sum = parts.exponent + hn::Set(kI32, 127);
  const VI32 half = hn::ShiftRight<1>(sum);
  const VF32 scale = PowerOfTwo(half);
  return hn::MulAdd(parts.fraction, scale, scale) * PowerOfTwo(sum - half);
}

// 2^(x * factor) = power * scale, for a product in [-127, 128], at whose ends the scale is 0 and
// infinity. It takes half the instructions of Exp, and is within 2e-7 relatively.
struct Exp2Parts {
  VF32 power;
  VF32 scale;
};

HWY_INLINE Exp2Parts SplitExp2(VF32 x, VF32 factor) {
  const VF32 rounder = Splat(0x1.8p23f + 127);
  const VF32 biased = hn::MulAdd(x, factor, rounder);
  const VF32 fraction = hn::MulAdd(x, factor, rounder - biased);
  // A Chebyshev fit of 2^f for |f| <= 1/2.
  static constexpr Polynomial kFit(1.0f, 0.693146856f, 0.24022238f, 0.0555089295f, 0.00967169794f,
                                   0.00132186725f);
  return {kFit(fraction), PowerOfTwo(hn::BitCast(kI32, biased))};
}

// 1 + e^-x, within 2e-7 + |x| * 2e-8 relatively.
HWY_INLINE VF32 SigmoidDenominator(VF32 x) {
  const Exp2Parts parts = SplitExp2(Clamp(x, Splat(-88.7f), Splat(88.0f)), Splat(-1.44269504f));
  return hn::MulAdd(parts.power, parts.scale, Splat(1.0f));
}

HWY_INLINE VF32 Sigmoid(VF32 x) { return Quotient(Splat(1.0f), SigmoidDenominator(x)); }

HWY_INLINE VF32 Tanh(VF32 x) {
  const ExpParts parts = SplitExp(AtLeast(hn::Abs(x) * Splat(-2.0f), Splat(-20.0f)));
  const VF32 scale = PowerOfTwo(parts.exponent);
  const VF32 expm1 = hn::MulAdd(parts.fraction, scale, scale - Splat(1.0f));
  return hn::CopySign(Quotient(expm1, expm1 + Splat(2.0f)), x);
}

// 1 - erf(x) for x >= 0, within 5e-7 (Abramowitz and Stegun, 7.1.26).
HWY_INLINE VF32 ErfcOfPositive(VF32 x) {
  const VF32 t = Quotient(Splat(1.0f), hn::MulAdd(x, Splat(0.3275911f), Splat(1.0f)));
  static constexpr Polynomial kFit(0.254829592f, -0.284496736f, 1.421413741f, -1.453152027f,
                                   1.061405429f);
  return t * kFit(t) * ExpOfNegative(hn::Neg(x) * x);
}

HWY_INLINE VF32 Erf(VF32 x) {
  const VF32 magnitude = hn::Abs(x);
  static constexpr Polynomial kTaylor(1.12837917f, -0.376126389f, 0.112837917f, -0.0268661706f,
                                      0.00522397763f, -0.000854832702f);
  const VF32 taylor = x * kTaylor(x * x);
  return hn::IfThenElse(magnitude < Splat(0.5f), taylor,
                        hn::CopySign(Splat(1.0f) - ErfcOfPositive(magnitude), x));
}

// The gate is a rational minimax fit, within 2e-7. Beyond its range the gate is that near 0 or 1.
HWY_INLINE VF32 Gelu(VF32 x) {
  constexpr float kRange = 5.4f;
  const VF32 t = AtMost(x, Splat(kRange));
  const VF32 square = t * t;
  static constexpr Polynomial kNumerator(0.398942232f, 0.0333724394f, 0.00465086289f,
                                         0.00016432369f, 6.36001732e-06f, 2.3386459e-08f);
  static constexpr Polynomial kDenominator(1.0f, 0.250318378f, 0.0283788051f, 0.00185899273f,
                                           7.24007405e-05f, 1.21658275e-06f);
  const VF32 ratio = Quotient(kNumerator(square), kDenominator(square));
  return hn::IfThenZeroElse(x < Splat(-kRange), x * hn::MulAdd(t, ratio, Splat(0.5f)));
}

// GELU's tanh approximation, by (1 + tanh(u)) / 2 = sigmoid(2u).
HWY_INLINE VF32 GeluTanh(VF32 x) {
  x = AtLeast(x, Splat(-20.0f));  // The gate is 0 long before, and infinity times 0 is NaN.
  static constexpr Polynomial kCubic(1.59576912f, 1.59576912f * 0.044715f);
  return Quotient(x, SigmoidDenominator(x * kCubic(x * x)));
}

// Like its formula, it gives NaN at -infinity.
HWY_INLINE VF32 Swish(VF32 x) { return Quotient(x, SigmoidDenominator(x)); }

CIRCLET_SIMD_END
