#include "backends/cpu/kernels/integer_sum.h"

#include <algorithm>

#include "backends/cpu/kernels/integer_lanes.h"
#include "backends/cpu/simd/loops.h"

CIRCLET_SIMD_BEGIN

using integer::ColumnScales;
using integer::Patch;
using integer::SplitSums;

// Each way to fold has an identity, takes in values with Add, and joins lanes with Join.
struct Summing {
  static constexpr int32_t kIdentity = 0;
  static HWY_INLINE VI32 Add(VI32 total, VI32 x) { return total + x; }
  static HWY_INLINE int32_t Add(int32_t total, int32_t x) { return WrappingAdd(total, x); }
  static HWY_INLINE int32_t Join(VI32 v) { return hn::GetLane(hn::SumOfLanes(kI32, v)); }
};

struct Maximizing {
  static constexpr int32_t kIdentity = INT32_MIN;
  static HWY_INLINE VI32 Add(VI32 total, VI32 x) { return hn::Max(total, x); }
  static HWY_INLINE int32_t Add(int32_t total, int32_t x) { return std::max(total, x); }
  static HWY_INLINE int32_t Join(VI32 v) { return hn::GetLane(hn::MaxOfLanes(kI32, v)); }
};

struct Minimizing {
  static constexpr int32_t kIdentity = INT32_MAX;
  static HWY_INLINE VI32 Add(VI32 total, VI32 x) { return hn::Min(total, x); }
  static HWY_INLINE int32_t Add(int32_t total, int32_t x) { return std::min(total, x); }
  static HWY_INLINE int32_t Join(VI32 v) { return hn::GetLane(hn::MinOfLanes(kI32, v)); }
};

// Folds term(values, row, column, first channel) over the patch, kVectors of channels at a time.
template <typename T, typename How, int kVectors, typename Term>
HWY_INLINE void FoldVectors(const Patch& patch, int32_t* totals, const Term& term) {
  CoverChannels<kVectors * kLanes>(patch.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
    VI32 folded[kVectors];
    CIRCLET_UNROLL for (VI32& total : folded) total = SplatInt(How::kIdentity);
    for (Index row = 0; row < patch.rows; ++row) {
      for (Index column = 0; column < patch.columns; ++column) {
        const T* pixel = static_cast<const T*>(patch.data) + row * patch.row_stride +
                         column * patch.column_stride;
        VI32 values[kVectors];
        if constexpr (kVectors > 1) {
          LoadVectors(pixel + c, values);
        } else {
          values[0] = LoadLanes(pixel + c, n);
        }
        CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
          folded[v] = How::Add(folded[v], term(values[v], row, column, c + v * kLanes));
        }
      }
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      hn::StoreU(folded[v], kI32, totals + c + v * kLanes);
    }
  });
}

template <typename T, typename How, typename Term>
HWY_INLINE void FoldTerms(const Patch& patch, int32_t* totals, const Term& term) {
  if (patch.channels >= 4 * kLanes) return FoldVectors<T, How, 4>(patch, totals, term);
  FoldVectors<T, How, 1>(patch, totals, term);
}

template <typename T, typename How>
void FoldPixels(const Patch& patch, int32_t* totals) {
  FoldTerms<T, How>(Patch(patch), totals,
                    [](VI32 values, Index, Index, Index) CIRCLET_INLINE_LAMBDA { return values; });
}

void Weigh(const Patch& given, const int32_t* weights, Index row_stride, int32_t* totals) {
  const Patch patch = given;
  FoldTerms<int16_t, Summing>(
      patch, totals, [&](VI32 values, Index row, Index column, Index c) CIRCLET_INLINE_LAMBDA {
        return values * hn::LoadU(kI32, weights + row * row_stride + column * patch.channels + c);
      });
}

template <typename T, typename How>
void FoldRows(const void* data, Index rows, Index length, int32_t* totals) {
  const Index whole = length / kLanes * kLanes;
  const auto* x = static_cast<const T*>(data);
  for (Index row = 0; row < rows; ++row, x += length) {
    VI32 lanes = SplatInt(How::kIdentity);
#pragma GCC unroll 2
    for (Index i = 0; i < whole; i += kLanes) lanes = How::Add(lanes, LoadLanes(x + i, kLanes));
    int32_t total = whole > 0 ? How::Join(lanes) : How::kIdentity;
    for (Index i = whole; i < length; ++i) total = How::Add(total, x[i]);
    totals[row] = total;
  }
}

void DotRows(const int16_t* a, const int16_t* b, Index rows, Index length, int32_t* totals) {
  constexpr hn::FixedTag<int16_t, 8> kBlock;  // Such rows are short.
  constexpr hn::FixedTag<int32_t, 4> kSums;
  const Index whole = length / 8 * 8;
  for (Index row = 0; row < rows; ++row, a += length, b += length) {
    auto first = hn::Zero(kSums), second = hn::Zero(kSums);
    for (Index i = 0; i < whole; i += 8) {
      first = hn::ReorderWidenMulAccumulate(kSums, hn::LoadU(kBlock, a + i),
                                            hn::LoadU(kBlock, b + i), first, second);
    }
    int32_t total = hn::GetLane(hn::SumOfLanes(kSums, first + second));
    for (Index i = whole; i < length; ++i) total = WrappingAdd(total, a[i] * b[i]);
    totals[row] = total;
  }
}

template <typename T>
void StoreTotals(const int32_t* totals, Index count, Range<int32_t> range, void* out) {
  ForEachVector<kLanes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    StoreLanes(ClampLanes(hn::LoadU(kI32, totals + i), SplatInt(range.min), SplatInt(range.max)),
               static_cast<T*>(out) + i, n);
  });
}

// In doubles, a quotient of 32-bit integers is never rounded up to the next whole number.
void Divide(int32_t* totals, Index count, int32_t divisor) {
#if HWY_HAVE_FLOAT64
  constexpr hn::FixedTag<double, kLanes / 2> kF64;
  constexpr hn::FixedTag<int32_t, kLanes / 2> kHalf;
  const auto half = hn::Set(kF64, divisor >> 1);
  for (Index i = 0; i < count; i += kLanes / 2) {
    const auto sum = hn::PromoteTo(kF64, hn::LoadU(kHalf, totals + i));
    const auto quotient = (sum + hn::CopySignToAbs(half, sum)) / hn::Set(kF64, divisor);
    hn::StoreU(hn::DemoteTo(kHalf, quotient), kHalf, totals + i);
  }
#else
  for (Index i = 0; i < count; ++i) {
    const double sum = totals[i];
    totals[i] = static_cast<int32_t>((sum + std::copysign(divisor >> 1, sum)) / divisor);
  }
#endif
}

void RescaleTotals(int32_t* totals, Index count, int32_t offset, Multiplier multiplier,
                   int32_t zero_point, Range<int32_t> range) {
  const OutputScaler output(multiplier, zero_point, range);
  for (Index i = 0; i < count; i += kLanes) {
    hn::StoreU(output(hn::LoadU(kI32, totals + i) - SplatInt(offset)), kI32, totals + i);
  }
}

// The mantissa of Reciprocal, for the part of a number after its leading bit.
HWY_INLINE VI32 ReciprocalMantissa(VI32 fraction) {
  const VI32 one = SplatInt(1 << 30);
  const VI32 denominator = hn::ShiftRight<1>(fraction) + one;
  VI32 x = SplatInt(1515870810) + HighProduct(denominator, SplatInt(-1010580540));
  for (int step = 0; step < 3; ++step) {
    x += hn::ShiftLeft<2>(HighProduct(x, SplatInt(1 << 29) - HighProduct(denominator, x)));
  }
  return hn::IfThenElse(x < one, x + x, SplatInt(INT32_MAX));
}

void SoftmaxColumns(const integer::ByteColumns& matrix, const int32_t* exps, int32_t* scratch) {
  const auto [data, rows, stride, columns, flip_byte] = matrix;
  const VI32 flip = SplatInt(flip_byte), one = SplatInt(1);
  for (uint8_t* x = data; x < data + columns; x += kLanes) {
    VI32 largest = hn::Zero(kI32), sum = hn::Zero(kI32);
    for (Index row = 0; row < rows; ++row) {
      largest = hn::Max(largest, LoadLanes(x + row * stride, kLanes) ^ flip);
    }
    for (Index row = 0; row < rows; ++row) {
      const VI32 exp =
          hn::GatherIndex(kI32, exps, largest - (LoadLanes(x + row * stride, kLanes) ^ flip));
      hn::StoreU(exp, kI32, scratch + row * kLanes);
      sum += hn::ShiftRight<1>(hn::ShiftRight<11>(exp) + one);
    }
    // A sum has at least 20 bits. Without the lowest eight, it converts exactly.
    const VF32 real_sum = hn::ConvertTo(kF32, hn::AndNot(SplatInt(0xFF), sum));
    const VI32 top_bit = hn::ShiftRight<23>(hn::BitCast(kI32, real_sum)) - SplatInt(127);
    const auto raised = hn::BitCast(kU32, sum) << hn::BitCast(kU32, SplatInt(31) - top_bit);
    const VI32 mantissa = ReciprocalMantissa(hn::BitCast(kI32, raised) & SplatInt(INT32_MAX));
    // One less than Softmax8::Normalizer's shift, which leaves a bit to round by.
    const VI32 shift = hn::Min(top_bit + SplatInt(3), SplatInt(31));
    for (Index row = 0; row < rows; ++row) {
      const VI32 share = HighProduct(hn::LoadU(kI32, scratch + row * kLanes), mantissa);
      const VI32 steps = hn::ShiftRight<1>(ShiftRightEach(share, shift) + one);
      StoreLanes(hn::Min(steps, SplatInt(255)) ^ flip, x + row * stride, kLanes);
    }
  }
}

void Split(const int16_t* values, Index count, int which, uint8_t* bytes) {
  constexpr hn::Half<decltype(kU8)> kHalf;
  ForEachVector<kVectorBytes / 2>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const VI16 raised = LoadUpTo(kI16, values + i, n) ^ hn::Set(kI16, INT16_MIN);
    const VI16 byte = hn::ShiftRightSame(raised, 8 * which) & hn::Set(kI16, 0xFF);
    StoreUpTo(hn::DemoteTo(kHalf, byte), kHalf, bytes + i, n);
  });
}

// For sums that wrap at 32 bits.
class NarrowColumns {
 public:
  HWY_INLINE NarrowColumns(const ColumnScales& scales, Index column)
      : bias_(hn::LoadU(kI32, scales.low_addends + column)),
        rescale_(hn::LoadU(kI32, scales.mantissas + column),
                 hn::LoadU(kI32, scales.shifts + column)) {}

  HWY_INLINE VI32 operator()(VI32 low, VI32 high) const {
    return rescale_(low + hn::ShiftLeft<8>(high) + bias_);
  }

 private:
  VI32 bias_;
  Rescaler rescale_;
};

// RescaleWide. Its product is taken modulo 2^64, so the terms of a sum can be multiplied apart.
class WideColumns {
 public:
  HWY_INLINE WideColumns(const ColumnScales& scales, Index column) {
    const VI32 mantissa = hn::LoadU(kI32, scales.mantissas + column);
    const VI32 shift = hn::LoadU(kI32, scales.shifts + column);
    const VI32 low = hn::LoadU(kI32, scales.low_addends + column);
    const VI32 high = hn::LoadU(kI32, scales.high_addends + column);
    // A logical shift by up to 32 bits leaves the same low half as an arithmetic one.
    const VI32 first_shift = hn::Min(shift, SplatInt(32));
    last_shift_ = shift - first_shift;
    CIRCLET_UNROLL for (int odd = 0; odd < 2; ++odd) {
      mantissas_[odd] = ToEven(mantissa, odd);
      addends_[odd] = hn::BitCast(kI64, hn::OddEven(ToEven(high, 1 - odd), ToEven(low, odd)));
      first_shifts_[odd] = hn::BitCast(kU64, hn::OddEven(hn::Zero(kI32), ToEven(first_shift, odd)));
    }
  }

  HWY_INLINE VI32 operator()(VI32 low, VI32 high) const {
    VI32 halves[2];
    CIRCLET_UNROLL for (int odd = 0; odd < 2; ++odd) {
      const auto product = hn::MulEven(ToEven(low, odd), mantissas_[odd]) + addends_[odd] +
                           hn::ShiftLeft<8>(hn::MulEven(ToEven(high, odd), mantissas_[odd]));
      halves[odd] = hn::BitCast(kI32, hn::BitCast(kU64, product) >> first_shifts_[odd]);
    }
    return ShiftRightEach(hn::OddEven(hn::Shuffle2301(halves[1]), halves[0]), last_shift_);
  }

 private:
  static HWY_INLINE VI32 ToEven(VI32 v, int odd) { return odd != 0 ? hn::Shuffle2301(v) : v; }

  VI32 mantissas_[2];
  hn::Vec<decltype(kI64)> addends_[2];
  VU64 first_shifts_[2];
  VI32 last_shift_;
};

template <typename Columns>
HWY_INLINE void RequantizeBy(const SplitSums sums, const ColumnScales& scales, int16_t* out,
                             Index stride) {
  const VI32 zero_point = SplatInt(scales.zero_point);
  const VI32 min = SplatInt(scales.range.min), max = SplatInt(scales.range.max);
  ForEachVector<kLanes>(sums.columns.size(), [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const Columns rescale(scales, sums.columns.begin + i);
    for (Index row = 0; row < sums.rows; ++row) {
      const Index at = row * sums.stride + i;
      const VI32 high = sums.high ? hn::LoadU(kI32, sums.high + at) : hn::Zero(kI32);
      const VI32 scaled = rescale(hn::LoadU(kI32, sums.low + at), high);
      StoreLanes(ClampLanes(scaled + zero_point, min, max), out + row * stride + i, n);
    }
  });
}

void Requantize(const SplitSums& sums, const ColumnScales& scales, int16_t* out, Index stride) {
  if (scales.wide) return RequantizeBy<WideColumns>(sums, scales, out, stride);
  RequantizeBy<NarrowColumns>(sums, scales, out, stride);
}

template <typename T, typename How>
constexpr integer::FoldKernels kFold = {FoldPixels<T, How>, FoldRows<T, How>};

template <typename T>
constexpr integer::TypedKernels kTyped = {
    {kFold<T, Summing>, kFold<T, Maximizing>, kFold<T, Minimizing>}, StoreTotals<T>};

constexpr integer::SumKernels kKernels = {
    .typed = {kTyped<int8_t>, kTyped<uint8_t>, kTyped<int16_t>},
    .divide = Divide,
    .rescale = RescaleTotals,
    .softmax_columns = SoftmaxColumns,
    .weigh = Weigh,
    .split = Split,
    .requantize = Requantize,
    .dot_rows = DotRows};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(integer::SumKernels, kKernels)
