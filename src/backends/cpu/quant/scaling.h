// Requantization of vectors of sums, equal to MultiplyByQuantizedMultiplier bit for bit.
//
// The reference rounds twice: x = (sum * multiplier + 2^30) >> 31, then x / 2^r with ties away
// from zero, which is (x + 2^(r-1) - (x < 0)) >> r. Here x + 2^(r-1) is the high half of one
// 64-bit multiply-add by twice the multiplier. That needs an unsigned product, so the sum comes
// with 2^31 added (SumOffset), and the addend takes the excess off again.
#pragma once

#include <limits>

#include "backends/cpu/quant/intrinsics.h"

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
  HWY_INLINE Scaling(const ChannelScales& scales, int channel)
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

 private:
  static HWY_INLINE hn::Vec<decltype(kU32)> AsUnsigned(VI32 v) { return hn::BitCast(kU32, v); }

  VI32 even_multiplier_, odd_multiplier_;
  VU64 even_addend_, odd_addend_;
  VI32 right_, left_, negative_below_;
};

// Clamps results to a range and adds its zero point.
template <bool kRectified>
class Narrowing {
 public:
  HWY_INLINE explicit Narrowing(const ByteRange& range)
      : above_min_(hn::Set(kI16, static_cast<int16_t>(range.zero_point - range.min))),
        span_(hn::Set(kU8, static_cast<uint8_t>(range.max - range.min))),
        min_(hn::Set(kU8, static_cast<uint8_t>(range.min))) {}

  // In each block, the bytes of that block of a, b, c and d.
  HWY_INLINE VU8 Blocks(VI32 a, VI32 b, VI32 c, VI32 d) const {
    VI16 low = PackWords(a, b);
    VI16 high = PackWords(c, d);
    if constexpr (!kRectified) {
      low = hn::SaturatedAdd(low, above_min_);
      high = hn::SaturatedAdd(high, above_min_);
    }
    return hn::Min(PackBytes(low, high), span_) + min_;
  }

  // One quarter for each of four results of Scaling::Apply.
  HWY_INLINE VU8 Quarters(VI32 a, VI32 b, VI32 c, VI32 d) const {
    return JoinBlocks(SwapMiddleBytes(Blocks(a, b, c, d)));
  }

 private:
  VI16 above_min_;
  VU8 span_, min_;
};

CIRCLET_SIMD_END
