// Requantization of vectors of sums on x86, equal to MultiplyByQuantizedMultiplier bit for bit.
//
// The reference rounds twice: x = (sum * multiplier + 2^30) >> 31, then x / 2^r with ties away
// from zero, which is (x + 2^(r-1) - (x < 0)) >> r. Here x + 2^(r-1) is the high half of one
// 64-bit multiply-add by twice the multiplier. That needs an unsigned product, so the sum comes
// with 2^31 added (SumOffset), and the addend takes the excess off again.
#pragma once

#include <limits>

#include "backends/cpu/kernels/narrowing.h"

CIRCLET_SIMD_BEGIN

// Exchanges lanes 1 and 2 of each block.
HWY_INLINE VI32 SwapMiddleLanes(VI32 v) {
  return HighHalves(hn::ShiftLeft<32>(hn::BitCast(kU64, v)), hn::BitCast(kU64, v));
}

// The same for the bytes that such lanes were packed to.
HWY_INLINE VU8 SwapMiddleBytes(VU8 bytes) {
  alignas(16) static constexpr uint8_t kOrder[16] = {0, 2,  1, 3,  4,  6,  5,  7,
                                                     8, 10, 9, 11, 12, 14, 13, 15};
  return hn::TableLookupBytes(bytes, hn::LoadDup128(kU8, kOrder));
}

// With kRectified, no exponent is positive and negative results need only stay at or below zero.
template <bool kRectified>
class Scaling {
 public:
  using Narrow = Narrowing<kRectified>;

  HWY_INLINE Scaling() {}
  HWY_INLINE Scaling(VI32 multiplier, VI32 exponent) {
    const VI32 zero = hn::Zero(kI32);
    const VI32 right = hn::Max(hn::Neg(exponent), zero);
    const VI32 half = hn::BitCast(kI32, hn::ShiftRight<1>(hn::Set(kU32, 1) << AsUnsigned(right)));
    const VI32 addend_high = half - multiplier;
    const VI32 addend_low = hn::Set(kI32, std::numeric_limits<int32_t>::min());
    even_multiplier_ = multiplier + multiplier;
    odd_multiplier_ = hn::Shuffle2301(even_multiplier_);
    even_addend_ = hn::BitCast(kU64, hn::OddEven(hn::Shuffle2301(addend_high), addend_low));
    odd_addend_ = hn::BitCast(kU64, hn::OddEven(addend_high, addend_low));
    right_ = SwapMiddleLanes(right);
    left_ = hn::Max(exponent, zero);
    // Without a right shift there is no second rounding to correct.
    negative_below_ = SwapMiddleLanes(hn::IfThenElse(right == zero, addend_low, half));
  }
  HWY_INLINE Scaling(const ChannelScales& scales, ptrdiff_t channel)
      : Scaling(hn::LoadU(kI32, scales.multipliers + channel),
                hn::LoadU(kI32, scales.exponents + channel)) {}

  // The results come with their middle lanes swapped, which saves a shuffle.
  HWY_INLINE VI32 Apply(VI32 sum) const {
    if constexpr (!kRectified) sum = hn::BitCast(kI32, AsUnsigned(sum) << AsUnsigned(left_));
    VI32 x = HighHalves(MultiplyAddEven(sum, even_multiplier_, even_addend_),
                        MultiplyAddEven(hn::Shuffle2301(sum), odd_multiplier_, odd_addend_));
    if constexpr (!kRectified) x = DecrementBelow(x, negative_below_);
    return ShiftRightEach(x, right_);
  }

  // One quarter for each of four results.
  static HWY_INLINE VU8 Quarters(const Narrow& narrow, const VI32 (&results)[4]) {
    return JoinBlocks(SwapMiddleBytes(narrow.Blocks(results)));
  }

 private:
  static HWY_INLINE hn::Vec<decltype(kU32)> AsUnsigned(VI32 v) { return hn::BitCast(kU32, v); }

  VI32 even_multiplier_, odd_multiplier_;
  VU64 even_addend_, odd_addend_;
  VI32 right_, left_, negative_below_;
};

#if HWY_TARGET == HWY_AVX3

// The same in little over half the instructions, for sums below 2^23.
//
// The multiplier is split into its top 24 bits and the rest. The rest's product plus the first
// rounding's half is less than 1, so rounding it down loses nothing above 2^-24, the unit of the
// top part's product. Every later step rounds down too, and so the floor of the total is exact. All
// is scaled to give twice the result, which leaves the second rounding to the 16-bit lanes.
template <bool kRectified>
class FloatScaling {
 public:
  using Narrow = Narrowing<kRectified>;

  HWY_INLINE FloatScaling() {}
  HWY_INLINE FloatScaling(const ChannelScales& scales, ptrdiff_t channel)
      : high_(hn::LoadU(kF32, scales.high_factors + channel)),
        low_(hn::LoadU(kF32, scales.low_factors + channel)),
        nudge_(hn::LoadU(kF32, scales.nudges + channel)) {}

  HWY_INLINE VI32 Apply(VI32 sum) const {
    const VF32 value = hn::ConvertTo(kF32, sum);
    const VF32 nudge = kRectified ? nudge_ : hn::CopySign(nudge_, hn::BitCast(kF32, sum));
    return FloorToInt(MulAddDown(value, high_, MulAddDown(value, low_, nudge)));
  }

  static HWY_INLINE VU8 Quarters(const Narrow& narrow, const VI32 (&doubled)[4]) {
    const VI16 half = hn::Set(kI16, 1 << 14);
    return JoinBlocks(narrow.Blocks(hn::MulFixedPoint15(PackWords(doubled[0], doubled[1]), half),
                                    hn::MulFixedPoint15(PackWords(doubled[2], doubled[3]), half)));
  }

 private:
  VF32 high_, low_, nudge_;
};

#endif

// Calls Kernel<S>::Run(arguments...) with the kind of scaling that `channel` takes.
template <template <typename> typename Kernel, typename... Arguments>
HWY_INLINE void WithScaling(const ChannelScales& scales, [[maybe_unused]] int channel,
                            const Arguments&... arguments) {
#if HWY_TARGET == HWY_AVX3
  if (scales.by_floats[channel / kFloatScalingBlock]) {
    return (scales.rectified ? Kernel<FloatScaling<true>>::Run
                             : Kernel<FloatScaling<false>>::Run)(arguments...);
  }
#endif
  (scales.rectified ? Kernel<Scaling<true>>::Run : Kernel<Scaling<false>>::Run)(arguments...);
}

CIRCLET_SIMD_END
