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
HWY_NOINLINE VU8 AddExactly(const BinaryConstants& constants, VU8 a, VU8 b) {
  const Pairs pairs(a, b);
  const VI16 zero_points =
      Pair(SignedZeroPoint(constants.inputs[0]), SignedZeroPoint(constants.inputs[1]));
  const UniformScaling first(constants.input_factors[0]);
  const UniformScaling second(constants.input_factors[1]);
  const UniformScaling output(constants.output_factor);
  VI32 results[4];
  for (int i = 0; i < 4; ++i) {
    const VI16 centered = hn::ShiftRight<8>(pairs.at[i]) - zero_points;
    const int shift = constants.left_shift;
    const VI32 x = first.Apply(hn::ShiftLeftSame(MultiplyPairs(centered, Pair(1, 0)), shift));
    const VI32 y = second.Apply(hn::ShiftLeftSame(MultiplyPairs(centered, Pair(0, 1)), shift));
    results[i] = output.Apply(constants.subtracts ? x - y : x + y);
  }
  return Narrowing<false>(constants.range).Blocks(results);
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
    const Pairs pairs(x, y);
    VI32 results[4];
    VI32 margin;
    CIRCLET_UNROLL for (int j = 0; j < 4; ++j) {
      const VI32 estimate = MultiplyPairs(pairs.at[j], high_weights) + offset +
                            MultiplyPairs(hn::ShiftRight<8>(pairs.at[j]), low_weights);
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

// Looks up 2^kBits entries: a byte shuffle takes the low four bits, and the others choose a
// shuffle.
template <int kBits>
HWY_INLINE VU8 LookUpBits(const uint8_t* table, VU8 low_bits, const hn::Mask<decltype(kU8)>* set) {
  if constexpr (kBits == 4) {
    return hn::TableLookupBytes(hn::LoadDup128(kU8, table), low_bits);
  } else {
    return hn::IfThenElse(set[kBits - 5],
                          LookUpBits<kBits - 1>(table + (1 << (kBits - 1)), low_bits, set),
                          LookUpBits<kBits - 1>(table, low_bits, set));
  }
}

void LookUp(const uint8_t* table, const uint8_t* in, uint8_t* out, const BinaryRuns& runs) {
  // On 128-bit vectors the shuffles are no faster than plain loads.
  if constexpr (kVectorBytes == 16) {
    const auto [count, run_count, in_stride, unused, out_stride] = runs;
    for (Index run = 0; run < run_count; ++run, in += in_stride, out += out_stride) {
      for (Index i = 0; i < count; ++i) out[i] = table[in[i]];
    }
  } else {
    BinaryRuns twice = runs;
    twice.b_stride = runs.a_stride;
    CombineRuns(in, in, out, twice, [&](VU8 index, VU8) CIRCLET_INLINE_LAMBDA {
      hn::Mask<decltype(kU8)> set[4];
      CIRCLET_UNROLL for (int bit = 0; bit < 4; ++bit) {
        set[bit] = hn::TestBit(index, hn::Set(kU8, static_cast<uint8_t>(16 << bit)));
      }
      return LookUpBits<8>(table, index & hn::Set(kU8, 15), set);
    });
  }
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
                                       .look_up = LookUp,
                                       .quantize = Quantize,
                                       .dequantize = Dequantize};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(PointwiseKernels, kKernels)
