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

// offset + a * weights[0] + b * weights[1], where each weight is split into its low byte and the
// rest.
HWY_INLINE void Estimate(VU8 a, VU8 b, VI16 high_weights, VI16 low_weights, VI32 offset,
                         VI32 (&estimates)[4]) {
#if HWY_ARCH_ARM
  const int16x4_t low = vget_low_s16(low_weights.raw), high = vget_low_s16(high_weights.raw);
  CIRCLET_UNROLL for (int half = 0; half < 2; ++half) {
    int32x4_t lower = offset.raw, upper = offset.raw;
    const auto add = [&]<int kOperand>(VU8 operand) CIRCLET_INLINE_LAMBDA {
      const int8x16_t bytes = vreinterpretq_s8_u8(operand.raw);
      const int16x8_t words = half == 0 ? vmovl_s8(vget_low_s8(bytes)) : vmovl_high_s8(bytes);
      const int16x8_t raised = vshlq_n_s16(words, 8);
      lower = vmlal_lane_s16(lower, vget_low_s16(words), low, kOperand);
      upper = vmlal_lane_s16(upper, vget_high_s16(words), low, kOperand);
      lower = vmlal_lane_s16(lower, vget_low_s16(raised), high, kOperand);
      upper = vmlal_lane_s16(upper, vget_high_s16(raised), high, kOperand);
    };
    add.template operator()<0>(a);
    add.template operator()<1>(b);
    estimates[2 * half] = VI32(lower);
    estimates[2 * half + 1] = VI32(upper);
  }
#else
  const Pairs pairs(a, b);
  CIRCLET_UNROLL for (int j = 0; j < 4; ++j) {
    estimates[j] = MultiplyPairs(pairs.at[j], high_weights) + offset +
                   MultiplyPairs(hn::ShiftRight<8>(pairs.at[j]), low_weights);
  }
#endif
}

// Uses the estimate, and for the rare vector where that is too near a step, the exact formula.
void Add(const BinaryConstants& constants, const uint8_t* a, const uint8_t* b, uint8_t* out,
         const BinaryRuns& runs) {
  const auto& [weights, offset_value, bits] = constants.estimate;
  const VI16 high_weights = Pair(weights[0] >> 8, weights[1] >> 8);
  const VI16 low_weights = Pair(weights[0] & 0xFF, weights[1] & 0xFF);
  const VI32 offset = hn::Set(kI32, offset_value);
  const VI32 shift = hn::Set(kI32, bits);
  const VI32 fraction = hn::Set(kI32, ((1 << bits) - 1) & -kEstimateSlack);
  const VU8 a_flip = SignedFlip(constants.inputs[0]);
  const VU8 b_flip = SignedFlip(constants.inputs[1]);
  // The estimate includes the distance from the range's start to its zero point.
  const Narrowing<true> narrowing(constants.range);
  CombineRuns(a, b, out, runs, [&](VU8 x, VU8 y) CIRCLET_INLINE_LAMBDA {
    x ^= a_flip;
    y ^= b_flip;
    VI32 results[4];
    Estimate(x, y, high_weights, low_weights, offset, results);
    VI32 margin;
    CIRCLET_UNROLL for (int j = 0; j < 4; ++j) {
      const VI32 estimate = results[j];
      margin = j == 0 ? estimate & fraction : hn::Min(margin, estimate & fraction);
      results[j] = ShiftRightAll(estimate, shift);
    }
    return HWY_LIKELY(hn::AllFalse(kI32, margin == hn::Zero(kI32))) ? narrowing.Blocks(results)
                                                                    : AddExactly(constants, x, y);
  });
}

void Multiply(const BinaryConstants& constants, const uint8_t* a, const uint8_t* b, uint8_t* out,
              const BinaryRuns& runs) {
  const VI16 zero_points =
      Pair(SignedZeroPoint(constants.inputs[0]), SignedZeroPoint(constants.inputs[1]));
  const VU8 a_flip = SignedFlip(constants.inputs[0]);
  const VU8 b_flip = SignedFlip(constants.inputs[1]);
  const UniformScaling scaling(constants.output_factor);
  const Narrowing<false> narrowing(constants.range);
  CombineRuns(a, b, out, runs, [&](VU8 x, VU8 y) CIRCLET_INLINE_LAMBDA {
    const Pairs pairs(x ^ a_flip, y ^ b_flip);
    VI32 results[4];
    CIRCLET_UNROLL for (int j = 0; j < 4; ++j) {
      const VI16 centered = hn::ShiftRight<8>(pairs.at[j]) - zero_points;
      const VI16 second = hn::BitCast(kI16, hn::ShiftRight<16>(hn::BitCast(kU32, centered)));
      results[j] = scaling.Apply(MultiplyPairs(centered, second));
    }
    return SwapMiddleBytes(narrowing.Blocks(results));
  });
}

void Quantize(const float* in, float scale, const ByteRange& range, uint8_t* out, size_t count) {
  const Narrowing<false> narrowing(range);
  ForEachVector<kVectorBytes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    VI32 results[4];
    CIRCLET_UNROLL for (size_t j = 0; j < 4; ++j) {
      const size_t at = j * kLanes;
      results[j] = at < n ? QuantizeLanes(LoadUpTo(kF32, in + i + at, n - at), Splat(scale))
                          : hn::Zero(kI32);
    }
    const VU8 bytes = narrowing.Blocks(results);
    StoreUpTo(JoinBlocks(bytes), kU8, out + i, n);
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
