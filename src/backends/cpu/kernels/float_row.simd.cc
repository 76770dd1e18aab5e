#include "backends/cpu/kernels/float_row.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "backends/cpu/simd/exact.h"
#include "backends/cpu/simd/extremes.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/partial.h"

CIRCLET_SIMD_BEGIN

using general::NormParameters;
using general::RowBlock;

// Independent totals that a loop keeps, to cover the latency of an addition.
constexpr int kTotals = 4;

// Each way to reduce has an identity, takes in values with Add, and joins totals with Join.
struct Summing {
  static constexpr float kIdentity = 0;
  static HWY_INLINE VF32 Add(VF32 total, VF32 x) { return total + x; }
  static HWY_INLINE float Join(VF32 totals) { return hn::GetLane(hn::SumOfLanes(kF32, totals)); }
};

// May pass over a NaN, which is enough for a softmax: the NaN spoils its sum anyway.
struct PeakFinding {
  static constexpr float kIdentity = -INFINITY;
  static HWY_INLINE VF32 Add(VF32 total, VF32 x) { return hn::Max(x, total); }
  static HWY_INLINE float Join(VF32 totals) { return hn::GetLane(hn::MaxOfLanes(kF32, totals)); }
};

struct Maximizing {
  static constexpr float kIdentity = -INFINITY;
  static HWY_INLINE VF32 Add(VF32 total, VF32 x) { return exact::Larger(x, total); }
  static HWY_INLINE float Join(VF32 totals) {
    return HasNan(totals) ? NAN : exact::LargestLane(totals);
  }
};

struct Minimizing {
  static constexpr float kIdentity = INFINITY;
  static HWY_INLINE VF32 Add(VF32 total, VF32 x) { return exact::Smaller(x, total); }
  static HWY_INLINE float Join(VF32 totals) {
    return HasNan(totals) ? NAN : exact::SmallestLane(totals);
  }
};

// Reduces term(i, count) over a row, where that covers `count` <= kLanes elements from i on.
template <typename How, typename Term>
HWY_INLINE float Fold(Index cols, const Term& term) {
  const VF32 identity = Splat(How::kIdentity);
  VF32 totals[kTotals] = {identity, identity, identity, identity};
  Index i = 0;
  for (; i + kTotals * kLanes <= cols; i += kTotals * kLanes) {
    CIRCLET_UNROLL for (int t = 0; t < kTotals; ++t) {
      totals[t] = How::Add(totals[t], term(i + t * kLanes, kLanes));
    }
  }
  VF32 total = How::Add(How::Add(totals[0], totals[1]), How::Add(totals[2], totals[3]));
  for (; i < cols; i += kLanes) {
    const Index count = std::min<Index>(cols - i, kLanes);
    total = How::Add(total, hn::IfThenElse(hn::FirstN(kF32, count), term(i, count), identity));
  }
  return How::Join(total);
}

// Stores term(i, count) over a row.
template <typename Term>
HWY_INLINE void Generate(float* out, Index cols, const Term& term) {
  Index i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= cols; i += kLanes) hn::StoreU(term(i, kLanes), kF32, out + i);
  if (i < cols) StoreFirst(term(i, cols - i), kF32, out + i, cols - i);
}

HWY_INLINE VF32 At(const float* row, Index i, Index count) {
  return LoadUpTo(kF32, row + i, count);
}

#define CIRCLET_TERM [=](Index i, Index count) CIRCLET_INLINE_LAMBDA

template <typename How>
HWY_INLINE float FoldRow(const float* x, Index cols) {
  return Fold<How>(
      cols, CIRCLET_TERM { return At(x, i, count); });
}

// Rows shorter than a vector are taken a vector of rows at a time.
template <typename How>
void ReduceRows(const RowBlock& block) {
  const auto [input, output, rows, cols] = block;
  Index row = 0;
  if (cols < kLanes) {
    const VI32 starts = hn::Iota(kI32, 0) * hn::Set(kI32, static_cast<int32_t>(cols));
    for (; row + kLanes <= rows; row += kLanes) {
      VF32 total = Splat(How::kIdentity);
      const float* x = input + row * cols;
      if (cols == 2) {
        const VF32 low = hn::LoadU(kF32, x), high = hn::LoadU(kF32, x + kLanes);
        total = How::Add(How::Add(total, hn::ConcatEven(kF32, high, low)),
                         hn::ConcatOdd(kF32, high, low));
      } else {
        for (Index i = 0; i < cols; ++i)
          total = How::Add(total, hn::GatherIndex(kF32, x + i, starts));
      }
      hn::StoreU(total, kF32, output + row);
    }
  }
  for (; row < rows; ++row) output[row] = FoldRow<How>(input + row * cols, cols);
}

// Calls strip.template operator()<kVectors>(first column, columns) for strips of the columns.
template <typename Strip>
HWY_INLINE void ForEachStrip(Index cols, const Strip& strip) {
  Index i = 0;
  for (; i + kTotals * kLanes <= cols; i += kTotals * kLanes) {
    strip.template operator()<kTotals>(i, kLanes);
  }
  for (; i < cols; i += kLanes) strip.template operator()<1>(i, cols - i);
}

template <typename How>
void ReduceColumns(const RowBlock& block, Index stride) {
  ForEachStrip(block.cols, [&]<int kVectors>(Index first, Index count) CIRCLET_INLINE_LAMBDA {
    VF32 totals[kVectors];
    CIRCLET_UNROLL for (VF32& total : totals) total = Splat(How::kIdentity);
    for (Index row = 0; row < block.rows; ++row) {
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        totals[v] = How::Add(totals[v], At(block.input + row * stride, first + v * kLanes, count));
      }
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      StoreUpTo(totals[v], kF32, block.output + first + v * kLanes, count);
    }
  });
}

void MixRows(const RowBlock& matrix, Index stride, const float* vector) {
  ForEachStrip(matrix.cols, [&]<int kVectors>(Index first, Index count) CIRCLET_INLINE_LAMBDA {
    VF32 totals[kVectors];
    CIRCLET_UNROLL for (VF32& total : totals) total = hn::Zero(kF32);
    for (Index row = 0; row < matrix.rows; ++row) {
      const VF32 weight = Splat(vector[row]);
      CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
        totals[v] = hn::MulAdd(At(matrix.input + row * stride, first + v * kLanes, count), weight,
                               totals[v]);
      }
    }
    CIRCLET_UNROLL for (int v = 0; v < kVectors; ++v) {
      StoreUpTo(totals[v], kF32, matrix.output + first + v * kLanes, count);
    }
  });
}

void DotRows(const RowBlock& matrix, Index stride, const float* vector) {
  for (Index row = 0; row < matrix.rows; ++row) {
    const float* x = matrix.input + row * stride;
    matrix.output[row] = Fold<Summing>(
        matrix.cols, CIRCLET_TERM { return At(x, i, count) * At(vector, i, count); });
  }
}

// With kRms, there is a gamma, and neither a mean nor a beta.
template <bool kRms>
void NormalizeRows(const RowBlock& block, const NormParameters& parameters) {
  const Index cols = block.cols;
  const float* const gamma = parameters.gamma;
  const float* const beta = parameters.beta;
  for (Index row = 0; row < block.rows; ++row) {
    const float* x = block.input + row * cols;
    const float mean =
        !kRms && parameters.centered ? FoldRow<Summing>(x, cols) / static_cast<float>(cols) : 0;
    const auto centered = CIRCLET_TERM {
      return kRms ? At(x, i, count) : At(x, i, count) - Splat(mean);
    };
    const float squares = Fold<Summing>(
        cols, CIRCLET_TERM {
          const VF32 value = centered(i, count);
          return value * value;
        });
    const float deviation = std::sqrt(squares * parameters.weight + parameters.epsilon);
    const float factor = 1 / std::max(deviation, parameters.least_deviation);
    Generate(
        block.output + row * cols, cols, CIRCLET_TERM {
          const VF32 standard = centered(i, count) * Splat(factor);
          if (kRms) return standard * At(gamma, i, count);
          return hn::MulAdd(standard, gamma ? At(gamma, i, count) : Splat(1.0f),
                            beta ? At(beta, i, count) : hn::Zero(kF32));
        });
  }
}

void Normalize(const RowBlock& block, const NormParameters& parameters) {
  const bool rms = parameters.gamma && !parameters.centered && !parameters.beta;
  (rms ? NormalizeRows<true> : NormalizeRows<false>)(block, parameters);
}

void NormalizeColumns(const RowBlock& block, Index stride, const NormParameters& parameters,
                      Index step) {
  constexpr Index kRun = 256;  // Sums of sums keep their precision over a large image.
  const Index rows = block.rows;
  for (Index i = 0, count = block.cols; count > 0; i += kLanes, count -= kLanes) {
    const auto sum = [&](VF32 mean, bool squares) CIRCLET_INLINE_LAMBDA {
      VF32 total = hn::Zero(kF32);
      for (Index first = 0; first < rows; first += kRun) {
        VF32 part = hn::Zero(kF32);
        for (Index row = first; row < std::min(rows, first + kRun); ++row) {
          const VF32 x = At(block.input + row * stride, i, count) - mean;
          part += squares ? x * x : x;
        }
        total += part;
      }
      return total * Splat(parameters.weight);
    };
    const VF32 mean = sum(hn::Zero(kF32), false);
    const VF32 gamma = step != 0 ? At(parameters.gamma, i, count) : Splat(*parameters.gamma);
    const VF32 beta = step != 0 ? At(parameters.beta, i, count) : Splat(*parameters.beta);
    const VF32 factor = gamma / exact::Sqrt(sum(mean, true) + Splat(parameters.epsilon));
    for (Index row = 0; row < rows; ++row) {
      const VF32 x = At(block.input + row * stride, i, count);
      StoreUpTo(hn::MulAdd(x - mean, factor, beta), kF32, block.output + row * stride + i, count);
    }
  }
}

// Stores e^((x - peak) * beta) and returns their sum. No exponent is positive.
HWY_INLINE float StoreExps(const float* x, float* y, Index cols, float peak, float beta) {
  const float factor = beta * std::numbers::log2e_v<float>;
  const VF32 lowest = Splat(-127 / factor);
  const auto exp = [&](VF32 value) CIRCLET_INLINE_LAMBDA {
    const Exp2Parts parts = SplitExp2(AtLeast(value - Splat(peak), lowest), Splat(factor));
    return parts.power * parts.scale;
  };
  VF32 total = hn::Zero(kF32);
  Index i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= cols; i += kLanes) {
    const VF32 e = exp(hn::LoadU(kF32, x + i));
    hn::StoreU(e, kF32, y + i);
    total += e;
  }
  if (i < cols) {
    const VF32 e = exp(LoadFirst(kF32, x + i, cols - i));
    StoreFirst(e, kF32, y + i, cols - i);
    total += hn::IfThenElseZero(hn::FirstN(kF32, cols - i), e);
  }
  return Summing::Join(total);
}

HWY_INLINE void ScaleRow(const float* x, float* y, Index cols, float factor) {
  Generate(
      y, cols, CIRCLET_TERM { return At(x, i, count) * Splat(factor); });
}

void ScaleRows(const RowBlock& block, const float* factors, Index stride) {
  for (Index row = 0; row < block.rows; ++row) {
    ScaleRow(block.input + row * block.cols, block.output + row * stride, block.cols, factors[row]);
  }
}

// Each pass covers several rows, so that the next row's work hides the wait for a row's total.
constexpr Index kPassRows = 8;

void Softmax(const RowBlock& block, float beta) {
  const Index cols = block.cols;
  for (Index first = 0; first < block.rows; first += kPassRows) {
    const Index rows = std::min(kPassRows, block.rows - first);
    const float* x = block.input + first * cols;
    float* y = block.output + first * cols;
    float totals[kPassRows];
    ReduceRows<PeakFinding>({x, totals, rows, cols});
    for (Index row = 0; row < rows; ++row) {
      totals[row] = 1 / StoreExps(x + row * cols, y + row * cols, cols, totals[row], beta);
    }
    ScaleRows({y, y, rows, cols}, totals, cols);
  }
}

void LogSoftmax(const RowBlock& block, float beta) {
  const Index cols = block.cols;
  for (Index row = 0; row < block.rows; ++row) {
    const float* x = block.input + row * cols;
    const float peak = FoldRow<PeakFinding>(x, cols);
    const auto exponent = CIRCLET_TERM { return (At(x, i, count) - Splat(peak)) * Splat(beta); };
    const float log_of_sum = std::log(Fold<Summing>(
        cols, CIRCLET_TERM { return ExpOfNegative(exponent(i, count)); }));
    Generate(
        block.output + row * cols, cols,
        CIRCLET_TERM { return exponent(i, count) - Splat(log_of_sum); });
  }
}

void Exponentiate(float* scores, Index rows, Index cols, float scale, const float* mask,
                  Index mask_stride, float* inverse_sums) {
  float* const peaks = inverse_sums;
  if (mask == nullptr) ReduceRows<PeakFinding>({scores, peaks, rows, cols});
  for (Index row = 0; mask != nullptr && row < rows; ++row) {
    float* x = scores + row * cols;
    const float* addend = mask + row * mask_stride;
    peaks[row] = Fold<PeakFinding>(
        cols, CIRCLET_TERM {
          const VF32 masked = hn::MulAdd(At(x, i, count), Splat(scale), At(addend, i, count));
          StoreUpTo(masked, kF32, x + i, count);
          return masked;
        });
  }
  for (Index row = 0; row < rows; ++row) {
    float* x = scores + row * cols;
    inverse_sums[row] = 1 / StoreExps(x, x, cols, peaks[row], mask != nullptr ? 1 : scale);
  }
}

#undef CIRCLET_TERM

template <typename How>
constexpr general::ReduceKernels kReduce = {ReduceRows<How>, ReduceColumns<How>};

constexpr general::RowKernels kKernels = {
    .normalize = Normalize,
    .normalize_columns = NormalizeColumns,
    .softmax = Softmax,
    .log_softmax = LogSoftmax,
    .exponentiate = Exponentiate,
    .scale_rows = ScaleRows,
    .dot_rows = DotRows,
    .mix_rows = MixRows,
    .reduce = {kReduce<Summing>, kReduce<Maximizing>, kReduce<Minimizing>}};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(general::RowKernels, kKernels)
