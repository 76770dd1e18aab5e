// Quantized values of any type in 32-bit lanes, and the reference's arithmetic on them.
#pragma once

#include "backends/cpu/kernels/intrinsics.h"
#include "backends/cpu/simd/exact.h"
#include "ops/fixed_point.h"

CIRCLET_SIMD_BEGIN

[[maybe_unused]] constexpr hn::FixedTag<int64_t, kLanes / 2> kI64;

// The first `count` values, or kLanes of them.
template <typename T>
HWY_INLINE VI32 LoadLanes(const T* from, size_t count) {
  return hn::PromoteTo(kI32, LoadUpTo(hn::FixedTag<T, kLanes>(), from, count));
}

// The same for kVectors whole vectors. Arm widens 16 bytes faster than four times four.
template <typename T, int kVectors>
HWY_INLINE void LoadVectors(const T* from, VI32 (&vectors)[kVectors]) {
  if constexpr (HWY_ARCH_ARM && sizeof(T) == 1 && kVectors == 4) {
    constexpr hn::FixedTag<int16_t, kLanes> kQuarter;
    CIRCLET_UNROLL for (int half = 0; half < 2; ++half, from += 2 * kLanes) {
      const VI16 words = hn::PromoteTo(kI16, hn::LoadU(hn::FixedTag<T, 2 * kLanes>(), from));
      vectors[2 * half] = hn::PromoteTo(kI32, hn::LowerHalf(words));
      vectors[2 * half + 1] = hn::PromoteTo(kI32, hn::UpperHalf(kQuarter, words));
    }
  } else {
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) vectors[v] =
        LoadLanes(from + v * kLanes, kLanes);
  }
}

// Saturates.
template <typename T>
HWY_INLINE void StoreLanes(VI32 v, T* to, size_t count) {
  constexpr hn::FixedTag<T, kLanes> kNarrow;
  StoreUpTo(hn::DemoteTo(kNarrow, v), kNarrow, to, count);
}

HWY_INLINE VI32 SplatInt(int32_t value) { return hn::Set(kI32, value); }

HWY_INLINE VI32 ClampLanes(VI32 v, VI32 min, VI32 max) { return hn::Min(hn::Max(v, min), max); }

// Rounds half away from zero, and stops beyond the span of int16. NaN gives 0.
HWY_INLINE VI32 QuantizeLanes(VF32 values, VF32 scale) {
  const VF32 steps = exact::Over(values, scale);
  const VF32 size = hn::Min(hn::IfThenElseZero(steps == steps, hn::Abs(steps)), Splat(0x1p17f));
  // The float just below one half rounds every tie up, and nothing else.
  return TruncateToInt(hn::CopySignToAbs(size + Splat(0x1.fffffep-2f), steps));
}

// DoublingHighMul, where a and b are not both the lowest value.
HWY_INLINE VI32 HighProduct(VI32 a, VI32 b) {
#if HWY_ARCH_ARM
  return VI32(vqrdmulhq_s32(a.raw, b.raw));
#else
  const auto half = hn::Set(kI64, 1 << 30);
  const VU64 even = hn::BitCast(kU64, hn::MulEven(a, b) + half);
  const VU64 odd = hn::BitCast(kU64, hn::MulEven(hn::Shuffle2301(a), hn::Shuffle2301(b)) + half);
  return hn::OddEven(hn::BitCast(kI32, odd + odd), hn::BitCast(kI32, hn::ShiftRight<31>(even)));
#endif
}

// Rescale, by multipliers that are not negative. It is slower than scaling.h, but takes any
// value and leaves the lanes in their order.
class Rescaler {
 public:
  HWY_INLINE Rescaler(VI32 mantissa, VI32 shift)
      : mantissa_(mantissa),
        right_(hn::Max(hn::Neg(shift), hn::Zero(kI32))),
        factor_(TwoToThe(shift + right_)),
        dropped_(TwoToThe(right_) - SplatInt(1)) {}
  HWY_INLINE explicit Rescaler(Multiplier multiplier)
      : Rescaler(SplatInt(multiplier.mantissa), SplatInt(multiplier.shift)) {}

  HWY_INLINE VI32 operator()(VI32 x) const {
    const VI32 product = HighProduct(x * factor_, mantissa_);
    const VI32 threshold = hn::ShiftRight<1>(dropped_) - hn::BroadcastSignBit(product);
    return ShiftRightEach(product, right_) -
           hn::VecFromMask(kI32, (product & dropped_) > threshold);
  }

 private:
  static HWY_INLINE VI32 TwoToThe(VI32 bits) {
    return hn::BitCast(kI32, hn::Set(kU32, 1) << hn::BitCast(kU32, bits));
  }

  VI32 mantissa_, right_, factor_, dropped_;
};

// Takes an accumulator to a stored value, as a ScaledOutput does.
class OutputScaler {
 public:
  HWY_INLINE OutputScaler(Multiplier multiplier, int32_t zero_point, Range<int32_t> range)
      : rescale_(multiplier),
        zero_point_(SplatInt(zero_point)),
        min_(SplatInt(range.min - zero_point)),
        max_(SplatInt(range.max - zero_point)) {}

  HWY_INLINE VI32 operator()(VI32 x) const {
    return ClampLanes(rescale_(x), min_, max_) + zero_point_;
  }

 private:
  Rescaler rescale_;
  VI32 zero_point_, min_, max_;
};

CIRCLET_SIMD_END
