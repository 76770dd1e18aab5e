#include "backends/cpu/kernels/int8_pointwise.h"

#include "backends/cpu/kernels/integer_lanes.h"
#include "backends/cpu/kernels/scaling.h"
#include "backends/cpu/simd/loops.h"

CIRCLET_SIMD_BEGIN

// Stores `combine(a, b)` of each pair of vectors.
template <typename Combine>
HWY_INLINE void CombineRuns(const uint8_t* a, const uint8_t* b, uint8_t* out, const BinaryRuns runs,
                            const Combine& combine) {
  for (Index run = 0; run < runs.runs; ++run) {
    const uint8_t* const x = a + run * runs.a_stride;
    const uint8_t* const y = b + run * runs.b_stride;
    uint8_t* const to = out + run * runs.out_stride;
    ForEachVector<kVectorBytes>(runs.count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
      StoreUpTo(combine(LoadUpTo(kU8, x + i, n), LoadUpTo(kU8, y + i, n)), kU8, to + i, n);
    });
  }
}

// The byte that makes a stored value int8 when xored in, and the zero point that it then has.
HWY_INLINE VU8 SignedFlip(ByteFormat format) { return hn::Set(kU8, format.is_signed ? 0 : 0x80); }
HWY_INLINE int SignedZeroPoint(ByteFormat format) {
  return (format.is_signed ? format : format.Flipped()).zero_point;
}

// Lanes of two words that hold an element of `a` and of `b` in their high bytes, in the order that
// Narrowing::Blocks undoes.
struct Pairs {
  HWY_INLINE Pairs(VU8 a, VU8 b) {
    const VU8 zero = hn::Zero(kU8);
    const VU8 halves[2] = {hn::InterleaveLower(kU8, a, b), hn::InterleaveUpper(kU8, a, b)};
    CIRCLET_UNROLL for (int i = 0; i < 2; ++i) {
      at[2 * i] = hn::BitCast(kI16, hn::InterleaveLower(kU8, zero, halves[i]));
      at[2 * i + 1] = hn::BitCast(kI16, hn::InterleaveUpper(kU8, zero, halves[i]));
    }
  }
  VI16 at[4];
};

class UniformScaling {
 public:
  HWY_INLINE explicit UniformScaling(Factor factor)
      : scaling_(hn::Set(kI32, factor.multiplier), hn::Set(kI32, factor.exponent)),
        offset_(hn::BitCast(kI32, hn::Set(kU32, SumOffset(factor.exponent)))) {}
  HWY_INLINE VI32 Apply(VI32 v) const { return scaling_.Apply(v + offset_); }

 private:
  Scaling<false> scaling_;
  VI32 offset_;
};

// The reference's three rescalings. The last one swaps back the lanes that the first two swapped.
class ExactSum {
 public:
  HWY_INLINE explicit ExactSum(const BinaryConstants& constants)
      : zero_points_(
            Pair(SignedZeroPoint(constants.inputs[0]), SignedZeroPoint(constants.inputs[1]))),
        first_(constants.input_factors[0]),
        second_(constants.input_factors[1]),
        output_(constants.output_factor),
        narrowing_(constants.range),
        shift_(constants.left_shift) {}

  // Of int8 values. `combine` gives the accumulator from two rescaled inputs.
  template <typename Combine>
  HWY_INLINE VU8 operator()(VU8 a, VU8 b, const Combine& combine) const {
    const Pairs pairs(a, b);
    VI32 results[4];
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) {
      const VI16 centered = hn::ShiftRight<8>(pairs.at[i]) - zero_points_;
      const VI32 x = first_.Apply(hn::ShiftLeftSame(MultiplyPairs(centered, Pair(1, 0)), shift_));
      const VI32 y = second_.Apply(hn::ShiftLeftSame(MultiplyPairs(centered, Pair(0, 1)), shift_));
      results[i] = output_.Apply(combine(x, y));
    }
    return narrowing_.Blocks(results);
  }

 private:
  VI16 zero_points_;
  UniformScaling first_, second_, output_;
  Narrowing<false> narrowing_;
  int shift_;
};

HWY_NOINLINE VU8 AddExactly(const BinaryConstants& constants, VU8 a, VU8 b) {
  return ExactSum(constants)(a, b, [&](VI32 x, VI32 y) CIRCLET_INLINE_LAMBDA {
    return constants.subtracts ? x - y : x + y;
  });
}

void SquareDifference(const BinaryConstants& constants, const uint8_t* a, const uint8_t* b,
                      uint8_t* out, const BinaryRuns& runs) {
  const VU8 a_flip = SignedFlip(constants.inputs[0]);
  const VU8 b_flip = SignedFlip(constants.inputs[1]);
  const ExactSum sum(constants);
  const auto square = [](VI32 x, VI32 y) CIRCLET_INLINE_LAMBDA { return (x - y) * (x - y); };
  CombineRuns(a, b, out, runs, [&](VU8 x, VU8 y) CIRCLET_INLINE_LAMBDA {
    return sum(x ^ a_flip, y ^ b_flip, square);
  });
}

// The bits of an estimate that are all zero where it is in doubt.
HWY_INLINE int32_t FractionMask(const SumEstimate& estimate) {
  return ((1 << estimate.bits) - 1) & -kEstimateSlack;
}

#if HWY_ARCH_ARM

// Takes the weights seven bits at a time, so that all its sums have 16 bits.
class SumEstimator {
 public:
  HWY_INLINE explicit SumEstimator(const BinaryConstants& constants)
      : narrowing_(constants.range),
        shift_(vdupq_n_s16(static_cast<int16_t>(2 * kBits - constants.estimate.bits))),
        fraction_(vdupq_n_s16(static_cast<int16_t>(FractionMask(constants.estimate) >> kBits))) {
    int32_t rest[] = {constants.estimate.weights[0], constants.estimate.weights[1],
                      constants.estimate.offset};
    CIRCLET_UNROLL for (int limb = 0; limb < kLimbs; ++limb) {
      int32_t parts[3];
      CIRCLET_UNROLL for (int i = 0; i < 3; ++i) {
        const int32_t higher = limb + 1 < kLimbs ? (rest[i] + (1 << (kBits - 1))) >> kBits : 0;
        parts[i] = rest[i] - higher * (1 << kBits);
        rest[i] = higher;
      }
      a_[limb] = vdupq_n_s8(static_cast<int8_t>(parts[0]));
      b_[limb] = vdupq_n_s8(static_cast<int8_t>(parts[1]));
      offsets_[limb] = vdupq_n_s16(static_cast<int16_t>(parts[2]));
    }
  }

  // Returns whether `result` can be trusted.
  HWY_INLINE bool operator()(VU8 first, VU8 second, VU8& result) const {
    const int8x16_t a = vreinterpretq_s8_u8(first.raw), b = vreinterpretq_s8_u8(second.raw);
    int16x8_t whole[2];
    uint16x8_t trusted[2];
    CIRCLET_UNROLL for (int half = 0; half < 2; ++half) {
      int16x8_t sums[kLimbs];
      CIRCLET_UNROLL for (int i = 0; i < kLimbs; ++i) {
        const int16x8_t start = i == 0 ? offsets_[0] : vsraq_n_s16(offsets_[i], sums[i - 1], kBits);
        sums[i] = half == 0 ? vmlal_s8(vmlal_s8(start, vget_low_s8(a), vget_low_s8(a_[i])),
                                       vget_low_s8(b), vget_low_s8(b_[i]))
                            : vmlal_high_s8(vmlal_high_s8(start, a, a_[i]), b, b_[i]);
      }
      whole[half] = vshlq_s16(sums[2], shift_);
      trusted[half] = vtstq_s16(vsliq_n_s16(sums[1], sums[2], kBits), fraction_);
    }
    result = narrowing_.Blocks(VI16(whole[0]), VI16(whole[1]));
    return vget_lane_u64(vreinterpret_u64_u8(vmovn_u16(trusted[0] & trusted[1])), 0) ==
           ~uint64_t{0};
  }

 private:
  static constexpr int kBits = 7, kLimbs = 3;

  Narrowing<true> narrowing_;
  int16x8_t shift_, fraction_, offsets_[kLimbs];
  int8x16_t a_[kLimbs], b_[kLimbs];
};

#else

// Splits each weight into its low byte and the rest.
class SumEstimator {
 public:
  HWY_INLINE explicit SumEstimator(const BinaryConstants& constants)
      : narrowing_(constants.range),
        high_weights_(Pair(constants.estimate.weights[0] >> 8, constants.estimate.weights[1] >> 8)),
        low_weights_(
            Pair(constants.estimate.weights[0] & 0xFF, constants.estimate.weights[1] & 0xFF)),
        offset_(hn::Set(kI32, constants.estimate.offset)),
        shift_(hn::Set(kI32, constants.estimate.bits)),
        fraction_(hn::Set(kI32, FractionMask(constants.estimate))) {}

  // Returns whether `result` can be trusted.
  HWY_INLINE bool operator()(VU8 a, VU8 b, VU8& result) const {
    const Pairs pairs(a, b);
    VI32 results[4], margin;
    CIRCLET_UNROLL for (int j = 0; j < 4; ++j) {
      const VI32 estimate = MultiplyPairs(pairs.at[j], high_weights_) + offset_ +
                            MultiplyPairs(hn::ShiftRight<8>(pairs.at[j]), low_weights_);
      margin = j == 0 ? estimate & fraction_ : hn::Min(margin, estimate & fraction_);
      results[j] = ShiftRightAll(estimate, shift_);
    }
    result = narrowing_.Blocks(results);
    return hn::AllFalse(kI32, margin == hn::Zero(kI32));
  }

 private:
  Narrowing<true> narrowing_;
  VI16 high_weights_, low_weights_;
  VI32 offset_, shift_, fraction_;
};

#endif

// Uses the estimate, which includes the distance from the range's start to its zero point. For the
// rare vector where that is too near a step, it uses the exact formula.
void Add(const BinaryConstants& constants, const uint8_t* a, const uint8_t* b, uint8_t* out,
         const BinaryRuns& runs) {
  const SumEstimator estimate(constants);
  const VU8 a_flip = SignedFlip(constants.inputs[0]);
  const VU8 b_flip = SignedFlip(constants.inputs[1]);
  CombineRuns(a, b, out, runs, [&](VU8 x, VU8 y) CIRCLET_INLINE_LAMBDA {
    x ^= a_flip;
    y ^= b_flip;
    VU8 result;
    return HWY_LIKELY(estimate(x, y, result)) ? result : AddExactly(constants, x, y);
  });
}

// The products of int8 values less their zero points, in the order that Narrowing::Blocks undoes.
HWY_INLINE void CenteredProducts(VU8 a, VU8 b, int a_zero, int b_zero, VI32 (&products)[4]) {
#if HWY_ARCH_ARM
  const int8x16_t x = vreinterpretq_s8_u8(a.raw), y = vreinterpretq_s8_u8(b.raw);
  CIRCLET_UNROLL for (int half = 0; half < 2; ++half) {
    const auto center = [&](int8x16_t v, int zero) CIRCLET_INLINE_LAMBDA {
      const int8x16_t zeros = vdupq_n_s8(static_cast<int8_t>(zero));
      return half == 0 ? vsubl_s8(vget_low_s8(v), vget_low_s8(zeros)) : vsubl_high_s8(v, zeros);
    };
    const int16x8_t p = center(x, a_zero), q = center(y, b_zero);
    products[2 * half] = VI32(vmull_s16(vget_low_s16(p), vget_low_s16(q)));
    products[2 * half + 1] = VI32(vmull_high_s16(p, q));
  }
#else
  const Pairs pairs(a, b);
  CIRCLET_UNROLL for (int j = 0; j < 4; ++j) {
    const VI16 centered = hn::ShiftRight<8>(pairs.at[j]) - Pair(a_zero, b_zero);
    const VI16 second = hn::BitCast(kI16, hn::ShiftRight<16>(hn::BitCast(kU32, centered)));
    products[j] = MultiplyPairs(centered, second);
  }
#endif
}

// scale(products) gives a vector of bytes.
template <typename Scale>
HWY_INLINE void MultiplyRuns(const BinaryConstants& constants, const uint8_t* a, const uint8_t* b,
                             uint8_t* out, const BinaryRuns& runs, const Scale& scale) {
  const int a_zero = SignedZeroPoint(constants.inputs[0]);
  const int b_zero = SignedZeroPoint(constants.inputs[1]);
  const VU8 a_flip = SignedFlip(constants.inputs[0]);
  const VU8 b_flip = SignedFlip(constants.inputs[1]);
  CombineRuns(a, b, out, runs, [&](VU8 x, VU8 y) CIRCLET_INLINE_LAMBDA {
    VI32 products[4];
    CenteredProducts(x ^ a_flip, y ^ b_flip, a_zero, b_zero, products);
    return scale(products);
  });
}

void Multiply(const BinaryConstants& constants, const uint8_t* a, const uint8_t* b, uint8_t* out,
              const BinaryRuns& runs) {
  const Factor factor = constants.output_factor;
#if HWY_ARCH_ARM
  if (factor.exponent < 0) {
    using S = HalvingScaling<false>;
    const S scaling(SplatInt(factor.multiplier), SplatInt(factor.exponent));
    const S::Narrow narrow(constants.range);
    return MultiplyRuns(constants, a, b, out, runs, [&](VI32(&products)[4]) CIRCLET_INLINE_LAMBDA {
      S::ApplyEach<1>(&scaling, products);
      return S::Quarters(narrow, products);
    });
  }
#endif
  const UniformScaling scaling(factor);
  const Narrowing<false> narrowing(constants.range);
  MultiplyRuns(constants, a, b, out, runs, [&](VI32(&products)[4]) CIRCLET_INLINE_LAMBDA {
    CIRCLET_UNROLL for (VI32& product : products) product = scaling.Apply(product);
    return SwapMiddleBytes(narrowing.Blocks(products));
  });
}

HWY_INLINE VU8 QuantizeExactly(const float* in, size_t count, float scale,
                               const Narrowing<false>& narrowing) {
  VI32 results[4];
  CIRCLET_UNROLL for (size_t j = 0; j < 4; ++j) {
    const size_t at = j * kLanes;
    results[j] = at < count ? QuantizeLanes(LoadUpTo(kF32, in + at, count - at), Splat(scale))
                            : hn::Zero(kI32);
  }
  return JoinBlocks(narrowing.Blocks(results));
}

#if HWY_ARCH_ARM

// Arm's cores take long to divide. Within 256 steps of zero, a product with the inverse scale is
// within 4 / 2^16 of the quotient, and so rounds alike unless it is that near a tie. Further out,
// both saturate. Returns whether `result` can be trusted.
HWY_INLINE bool EstimateQuantized(const float* in, float inverse, const Narrowing<false>& narrowing,
                                  VU8& result) {
  constexpr uint16_t kSlack = 8;
  VI16 steps[2];
  uint16x8_t margins[2];
  CIRCLET_UNROLL for (int half = 0; half < 2; ++half, in += 2 * kLanes) {
    const int32x4_t low = vcvtq_n_s32_f32(vmulq_n_f32(vld1q_f32(in), inverse), 16);
    const int32x4_t high = vcvtq_n_s32_f32(vmulq_n_f32(vld1q_f32(in + kLanes), inverse), 16);
    const int16x8x2_t parts = vuzpq_s16(vreinterpretq_s16_s32(low), vreinterpretq_s16_s32(high));
    steps[half] = VI16(vqsubq_s16(parts.val[1], vshrq_n_s16(parts.val[0], 15)));
    margins[half] = vreinterpretq_u16_s16(parts.val[0]) - vdupq_n_u16(0x8000 - kSlack);
  }
  result = narrowing.Blocks(steps[0], steps[1]);
  const uint16x8_t doubts = vcltq_u16(vminq_u16(margins[0], margins[1]), vdupq_n_u16(2 * kSlack));
  return vget_lane_u64(vreinterpret_u64_u8(vmovn_u16(doubts)), 0) == 0;
}

#endif

void Quantize(const float* in, float scale, const ByteRange& range, uint8_t* out, size_t count) {
  const Narrowing<false> narrowing(range);
  [[maybe_unused]] const float inverse = 1 / scale;
  ForEachVector<kVectorBytes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
#if HWY_ARCH_ARM
    // With other scales, the inverse or the values that matter may be subnormal.
    const bool estimates = n == kVectorBytes && scale > 0x1p-100f && scale < 0x1p100f;
    if (VU8 bytes; HWY_LIKELY(estimates && EstimateQuantized(in + i, inverse, narrowing, bytes)))
      return hn::StoreU(bytes, kU8, out + i);
#endif
    StoreUpTo(QuantizeExactly(in + i, n, scale, narrowing), kU8, out + i, n);
  });
}

void Dequantize(const uint8_t* in, ByteFormat format, float scale, float* out, size_t count) {
  const VI32 flip = hn::Set(kI32, format.is_signed ? 0x80 : 0);
  const VI32 zero_point = flip + hn::Set(kI32, format.zero_point);
  ForEachVector<kLanes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const VI32 centered = (LoadBytesAsLanes(in + i, n) ^ flip) - zero_point;
    StoreUpTo(hn::ConvertTo(kF32, centered) * Splat(scale), kF32, out + i, n);
  });
}

constexpr PointwiseKernels kKernels = {.add = Add,
                                       .multiply = Multiply,
                                       .squared_difference = SquareDifference,
                                       .quantize = Quantize,
                                       .dequantize = Dequantize};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(PointwiseKernels, kKernels)
