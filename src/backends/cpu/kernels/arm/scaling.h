// Requantization on NEON, equal to MultiplyByQuantizedMultiplier bit for bit. The classes have the
// interface of x86/scaling.h.
//
// sqrdmulh is the reference's first rounding. The second takes ties away from zero, which is a
// shift that rounds ties up, once one has been taken off each negative number.
#pragma once

#include "backends/cpu/kernels/arm/instructions.h"
#include "backends/cpu/kernels/narrowing.h"

CIRCLET_SIMD_BEGIN

// These lanes stay in order.
HWY_INLINE VU8 SwapMiddleBytes(VU8 bytes) { return bytes; }

// For any exponents.
template <bool kRectified>
class Scaling {
 public:
  using Narrow = Narrowing<kRectified>;

  HWY_INLINE Scaling() {}
  HWY_INLINE Scaling(VI32 multiplier, VI32 exponent)
      : multiplier_(multiplier),
        left_(hn::Max(exponent, hn::Zero(kI32))),
        right_(hn::Min(exponent, hn::Zero(kI32))) {}
  HWY_INLINE Scaling(const ChannelScales& scales, ptrdiff_t channel)
      : Scaling(hn::LoadU(kI32, scales.multipliers + channel),
                hn::LoadU(kI32, scales.exponents + channel)) {}

  HWY_INLINE VI32 Apply(VI32 sum) const {
    const int32x4_t x = vqrdmulhq_s32(vshlq_s32(sum.raw, left_.raw), multiplier_.raw);
    // Without a right shift there is no second rounding to correct.
    return VI32(vrshlq_s32(vsraq_n_s32(x, vandq_s32(x, right_.raw), 31), right_.raw));
  }

  template <int kScalings, int kSums>
  static HWY_INLINE void ApplyEach(const Scaling* scalings, VI32 (&sums)[kSums]) {
    CIRCLET_UNROLL for (int i = 0; i < kSums; ++i) sums[i] = scalings[i % kScalings].Apply(sums[i]);
  }

  static HWY_INLINE VU8 Quarters(const Narrow& narrow, const VI32 (&results)[4]) {
    return narrow.Blocks(results);
  }

 private:
  VI32 multiplier_, left_, right_;
};

// The same in half the instructions, where every exponent is negative, or with kRectified at most
// zero. A saturating shift leaves twice the result in the upper half of each lane, where a shuffle
// finds it. One rounding halving addition then rounds it and adds the zero point.
template <bool kRectified>
class HalvingScaling {
 public:
  struct Narrow {
    HWY_INLINE explicit Narrow(const ByteRange& range)
        : twice_above_min(vdupq_n_s16(static_cast<int16_t>(2 * (range.zero_point - range.min)))),
          span(vdupq_n_u8(static_cast<uint8_t>(range.max - range.min))),
          min(vdupq_n_u8(static_cast<uint8_t>(range.min))) {}

    int16x8_t twice_above_min;
    uint8x16_t span, min;
  };

  HWY_INLINE HalvingScaling() {}
  HWY_INLINE HalvingScaling(VI32 multiplier, VI32 exponent)
      : multiplier_(multiplier), shift_(exponent + hn::Set(kI32, 17)) {}
  HWY_INLINE HalvingScaling(const ChannelScales& scales, ptrdiff_t channel)
      : HalvingScaling(hn::LoadU(kI32, scales.multipliers + channel),
                       hn::LoadU(kI32, scales.exponents + channel)) {}

  HWY_INLINE VI32 Apply(VI32 sum) const {
    VI32 sums[] = {sum};
    ApplyEach<1>(this, sums);
    return sums[0];
  }

  // The scalings take turns. All sums take each step before the next, as an in-order core wants.
  template <int kScalings, int kSums>
  static HWY_INLINE void ApplyEach(const HalvingScaling* scalings, VI32 (&sums)[kSums]) {
    CIRCLET_UNROLL for (int i = 0; i < kSums; ++i) {
      sums[i].raw = Sqrdmulh(sums[i].raw, sums[i].raw, scalings[i % kScalings].multiplier_.raw);
    }
    CIRCLET_UNROLL for (int i = 0; !kRectified && i < kSums; ++i) {
      sums[i].raw = DecrementNegative(sums[i].raw, scalings->shift_.raw, scalings->shift_.raw);
    }
    CIRCLET_UNROLL for (int i = 0; i < kSums; ++i) {
      sums[i].raw = Sqshl(sums[i].raw, sums[i].raw, scalings[i % kScalings].shift_.raw);
    }
  }

  // kWhole is for a range of all 256 values.
  template <bool kWhole = false>
  static HWY_INLINE VU8 Quarters(const Narrow& narrow, const VI32 (&shifted)[4]) {
    int16x8_t words[2];
    CIRCLET_UNROLL for (int i = 0; i < 2; ++i) {
      words[i] = vuzp2q_s16(vreinterpretq_s16_s32(shifted[2 * i].raw),
                            vreinterpretq_s16_s32(shifted[2 * i + 1].raw));
    }
    uint8x16_t bytes;
    if constexpr (kRectified) {  // There is nothing to add.
      bytes = vqrshrun_high_n_s16(vqrshrun_n_s16(words[0], 1), words[1], 1);
    } else {
      CIRCLET_UNROLL for (int16x8_t& word : words) word = vrhaddq_s16(word, narrow.twice_above_min);
      bytes = vqmovun_high_s16(vqmovun_s16(words[0]), words[1]);
    }
    return VU8(vaddq_u8(kWhole ? bytes : vminq_u8(bytes, narrow.span), narrow.min));
  }

 private:
  VI32 multiplier_, shift_;
};

// Calls Kernel<S>::Run(arguments...) with the kind of scaling that `scales` take.
template <template <typename> typename Kernel, typename... Arguments>
HWY_INLINE void WithScaling(const ChannelScales& scales, int /*channel*/,
                            const Arguments&... arguments) {
  (scales.rectified      ? Kernel<HalvingScaling<true>>::Run
   : scales.shifts_right ? Kernel<HalvingScaling<false>>::Run
                         : Kernel<Scaling<false>>::Run)(arguments...);
}

CIRCLET_SIMD_END
