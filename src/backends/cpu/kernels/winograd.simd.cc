// A tile is the transposed Toom-Cook product at the points 0, +p, -p, +q, -q, ... and infinity.
// Opposite points share the even and the odd half of each sum.
#include <algorithm>
#include <array>

#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/registers.h"

namespace circlet::cpu {
namespace {

// The positive points. The nearer their powers stay to 1, the less precision is lost.
constexpr double kPoints[] = {1.0, 2.0, 0.5, 1.5};
constexpr int kMaxPairs = std::size(kPoints);

// The coefficients, in x^2, of the product of (x^2 - p^2) over `pairs` points but for `skip`.
constexpr std::array<double, kMaxPairs + 1> EvenProduct(int pairs, int skip) {
  std::array<double, kMaxPairs + 1> product = {1.0};
  for (int p = 0; p < pairs; ++p) {
    if (p == skip) continue;
    for (int i = kMaxPairs; i >= 0; --i) {
      product[i] = (i > 0 ? product[i - 1] : 0.0) - product[i] * kPoints[p] * kPoints[p];
    }
  }
  return product;
}

struct Coefficients {
  float ends[kMaxPairs + 1];          // Of the input, for the points 0 and infinity.
  float pairs[kMaxPairs][kMaxPairs];  // Of the input's even and odd half, for each pair.
  float scales[kMaxPairs + 1];        // Lagrange's denominators, inverted; the last is for 0.
  float powers[kMaxPairs][8];
};

constexpr Coefficients MakeCoefficients(int pairs) {
  Coefficients made = {};
  const auto all = EvenProduct(pairs, -1);
  for (int i = 0; i <= pairs; ++i) made.ends[i] = static_cast<float>(all[i]);
  made.scales[kMaxPairs] = static_cast<float>(1 / all[0]);
  for (int p = 0; p < pairs; ++p) {
    const auto others = EvenProduct(pairs, p);
    const double square = kPoints[p] * kPoints[p];
    double denominator = 0, power = 2 * square;
    for (int i = 0; i < pairs; ++i, power *= square) {
      made.pairs[p][i] = static_cast<float>(others[i]);
      denominator += others[i] * power;
    }
    made.scales[p] = static_cast<float>(1 / denominator);
    power = 1;
    for (float& entry : made.powers[p]) {
      entry = static_cast<float>(power);
      power *= kPoints[p];
    }
  }
  return made;
}

}  // namespace
}  // namespace circlet::cpu

CIRCLET_SIMD_BEGIN

// sum + x * factor and its like, for a factor that is constant once loops are unrolled.
HWY_INLINE VF32 AddScaled(VF32 sum, VF32 x, float factor) {
  if (factor == 1.0f) return sum + x;
  if (factor == -1.0f) return sum - x;
  return hn::MulAdd(x, Splat(factor), sum);
}

// The transforms along one axis. Points are in the order 0, +p, -p, ..., infinity. The filter's
// transform runs most often, so the denominators are left to the output's.
template <int kOutputCount, int kTapCount>
struct Axis {
  static constexpr int kOutputs = kOutputCount;
  static constexpr int kTaps = kTapCount;
  static constexpr int kSize = kOutputs + kTaps - 1;
  static constexpr int kPairs = (kSize - 2) / 2;
  static constexpr Coefficients kTable = MakeCoefficients(kPairs);

  // The sum of factors[i] * x[2 i] for i <= last, where factors[last] is 1.
  static HWY_INLINE VF32 EveryOther(const VF32* x, const float* factors, int last) {
    VF32 sum = x[2 * last];
    CIRCLET_UNROLL
    for (int i = 0; i < last; ++i) sum = AddScaled(sum, x[2 * i], factors[i]);
    return sum;
  }

  static HWY_INLINE void Input(const VF32* x, VF32* points) {
    points[0] = EveryOther(x, kTable.ends, kPairs);
    points[kSize - 1] = EveryOther(x + 1, kTable.ends, kPairs);
    CIRCLET_UNROLL
    for (int p = 0; p < kPairs; ++p) {
      const VF32 even = EveryOther(x + 2, kTable.pairs[p], kPairs - 1);
      const VF32 odd = EveryOther(x + 1, kTable.pairs[p], kPairs - 1);
      points[1 + 2 * p] = AddScaled(even, odd, kTable.powers[p][1]);
      points[2 + 2 * p] = AddScaled(even, odd, -kTable.powers[p][1]);
    }
  }

  static HWY_INLINE void Filter(const VF32* taps, VF32* points) {
    points[0] = taps[0];
    points[kSize - 1] = taps[kTaps - 1];
    CIRCLET_UNROLL
    for (int p = 0; p < kPairs; ++p) {
      VF32 half[2] = {taps[0], taps[1]};
      CIRCLET_UNROLL
      for (int t = 2; t < kTaps; ++t)
        half[t % 2] = AddScaled(half[t % 2], taps[t], kTable.powers[p][t & ~1]);
      points[1 + 2 * p] = AddScaled(half[0], half[1], kTable.powers[p][1]);
      points[2 + 2 * p] = AddScaled(half[0], half[1], -kTable.powers[p][1]);
    }
  }

  static HWY_INLINE void Output(const VF32* points, VF32* y) {
    VF32 half[kPairs][2];
    CIRCLET_UNROLL
    for (int p = 0; p < kPairs; ++p) {
      half[p][0] = points[1 + 2 * p] + points[2 + 2 * p];
      half[p][1] = points[1 + 2 * p] - points[2 + 2 * p];
    }
    CIRCLET_UNROLL
    for (int i = 0; i < kOutputs; ++i) {
      y[i] = i == kOutputs - 1 ? points[kSize - 1] : Splat(-0.0f);
      if (i == 0) y[i] = points[0] * Splat(kTable.scales[kMaxPairs]);
      CIRCLET_UNROLL
      for (int p = 0; p < kPairs; ++p) {
        y[i] = AddScaled(y[i], half[p][i % 2], kTable.scales[p] * kTable.powers[p][i]);
      }
    }
  }
};

// An axis along which the filter has one tap.
struct Flat {
  static constexpr int kOutputs = 1;
  static constexpr int kTaps = 1;
  static constexpr int kSize = 1;

  static HWY_INLINE void Input(const VF32* x, VF32* points) { *points = *x; }
  static HWY_INLINE void Output(const VF32* points, VF32* y) { *y = *points; }
};

// Whether input `i` of an axis lies in all windows of the first half of its outputs, or the second.
template <typename A>
constexpr bool InFront(int i) {
  return i >= A::kOutputs / 2 - 1 && i < A::kTaps;
}
template <typename A>
constexpr bool InBack(int i) {
  return i >= A::kOutputs - 1 && i < A::kOutputs / 2 + A::kTaps;
}

struct Energies {
  HWY_INLINE Energies() : front(hn::Zero(kF32)), back(hn::Zero(kF32)) {}
  HWY_INLINE void Add(const Energies& other) {
    front += other.front;
    back += other.back;
  }

  VF32 front, back;
};

// Also adds every square to `total`, at least once.
template <typename A>
HWY_INLINE Energies EnergiesOf(const VF32* x, VF32& total) {
  Energies sums;
  VF32 rest = hn::Zero(kF32);
  CIRCLET_UNROLL
  for (int i = 0; i < A::kSize; ++i) {
    if (InFront<A>(i)) sums.front = hn::MulAdd(x[i], x[i], sums.front);
    if (InBack<A>(i)) sums.back = hn::MulAdd(x[i], x[i], sums.back);
    if (!InFront<A>(i) && !InBack<A>(i)) rest = hn::MulAdd(x[i], x[i], rest);
  }
  total += sums.front + sums.back + rest;
  return sums;
}

template <typename Y, typename X>
f32::TileEnergy TransformInput(const float* const* pixels, Index channels, float* to,
                               Index point_stride) {
  VF32 all_total = hn::Zero(kF32), all_least = hn::Zero(kF32), excess = hn::Zero(kF32);
  for (Index next = 0; next < channels; next += kLanes) {
    const Index c = std::min(next, channels - kLanes);
    Energies left, right;
    VF32 total = hn::Zero(kF32);
    VF32 columns[X::kSize][Y::kSize];
    for (int x = 0; x < X::kSize; ++x) {
      VF32 column[Y::kSize];
      CIRCLET_UNROLL
      for (int y = 0; y < Y::kSize; ++y) column[y] = hn::LoadU(kF32, pixels[y * X::kSize + x] + c);
      Y::Input(column, columns[x]);
      const Energies energies = EnergiesOf<Y>(column, total);
      if (InFront<X>(x)) left.Add(energies);
      if (InBack<X>(x)) right.Add(energies);
    }
    const VF32 least = hn::Min(hn::Min(left.front, left.back), hn::Min(right.front, right.back));
    all_total += total;
    all_least += least;
    excess = hn::Max(excess, hn::NegMulAdd(least, Splat(f32::kMostEnergyRatio), total));
    float* out = to + c;
    for (int y = 0; y < Y::kSize; ++y) {
      VF32 row[X::kSize], points[X::kSize];
      CIRCLET_UNROLL
      for (int x = 0; x < X::kSize; ++x) row[x] = columns[x][y];
      X::Input(row, points);
      CIRCLET_UNROLL
      for (int x = 0; x < X::kSize; ++x, Advance(out, point_stride))
        hn::StoreU(points[x], kF32, out);
    }
  }
  // A channel of the last vector may be counted twice.
  return {hn::GetLane(hn::SumOfLanes(kF32, all_total)),
          hn::GetLane(hn::SumOfLanes(kF32, all_least)) / 2,
          hn::GetLane(hn::MaxOfLanes(kF32, excess))};
}

// Evaluates kRows rows of taps as a polynomial at `point`, then transforms the resulting row.
template <typename X, int kRows>
HWY_INLINE void TransformFilterRow(VF32 point, const float* taps, Index width, float* to,
                                   Index point_stride) {
  VF32 row[X::kTaps], points[X::kSize];
  CIRCLET_UNROLL
  for (int y = kRows - 1; y >= 0; --y) {
    CIRCLET_UNROLL
    for (int x = 0; x < X::kTaps; ++x) {
      const VF32 tap = hn::Load(kF32, taps + (y * X::kTaps + x) * width);
      row[x] = y == kRows - 1 ? tap : hn::MulAdd(row[x], point, tap);
    }
  }
  X::Filter(row, points);
  CIRCLET_UNROLL
  for (int x = 0; x < X::kSize; ++x) hn::Store(points[x], kF32, to + x * point_stride);
}

template <typename Y, typename X>
void TransformFilter(int row, const float* taps, Index depth, Index width, float* to,
                     Index point_stride) {
  const Index stride = Y::kTaps * X::kTaps * width;
  // The points 0 and infinity pick the first and the last row of taps.
  const bool picks = row == 0 || row + 1 == Y::kSize;
  if (picks && row > 0) taps += stride - X::kTaps * width;
  const VF32 point = Splat(
      picks ? 0.0f : static_cast<float>(row % 2 == 1 ? kPoints[row / 2] : -kPoints[row / 2 - 1]));
  for (Index k = 0; k < depth; ++k, Advance(taps, stride - width)) {
    for (const float* end = taps + width; taps != end; Advance(taps, kLanes), Advance(to, kLanes)) {
      if (picks) {
        TransformFilterRow<X, 1>(point, taps, width, to, point_stride);
      } else {
        TransformFilterRow<X, Y::kTaps>(point, taps, width, to, point_stride);
      }
    }
  }
}

template <typename Y, typename X>
void TransformOutput(const float* from, Index point_stride, const f32::WinogradOutput& original) {
  const f32::WinogradOutput output = original;
  for (Index c = 0; c < output.channels; c += kLanes) {
    VF32 rows[Y::kSize][X::kOutputs];
    const float* in = from + c;
    for (int y = 0; y < Y::kSize; ++y) {
      VF32 points[X::kSize];
      CIRCLET_UNROLL
      for (int x = 0; x < X::kSize; ++x, Advance(in, point_stride)) points[x] = hn::Load(kF32, in);
      X::Output(points, rows[y]);
    }
    const VF32 bias = hn::LoadU(kF32, output.bias + c);
    for (Index x = 0; x < output.columns; ++x) {
      VF32 points[Y::kSize], column[Y::kOutputs];
      CIRCLET_UNROLL
      for (int y = 0; y < Y::kSize; ++y) points[y] = rows[y][x];
      Y::Output(points, column);
      float* out = output.data + x * output.pixel_stride + c;
      CIRCLET_UNROLL
      for (int y = 0; y < Y::kOutputs; ++y, Advance(out, output.row_stride)) {
        if (y == output.rows) break;
        StoreUpTo(Clamp(column[y] + bias, Splat(output.low), Splat(output.high)), kF32, out,
                  output.channels - c);
      }
    }
  }
}

// A vertical filter is transformed like a horizontal one: its taps lie in the same order.
template <typename Y, typename X>
constexpr f32::WinogradVariant MakeVariant() {
  constexpr bool kVertical = X::kSize == 1;
  return {{Y::kOutputs, Y::kTaps},
          {X::kOutputs, X::kTaps},
          TransformInput<std::conditional_t<kVertical, X, Y>, std::conditional_t<kVertical, Y, X>>,
          TransformFilter<std::conditional_t<kVertical, X, Y>, std::conditional_t<kVertical, Y, X>>,
          TransformOutput<Y, X>};
}

constexpr f32::WinogradVariant kVariants[] = {
    MakeVariant<Axis<4, 3>, Axis<4, 3>>(), MakeVariant<Axis<2, 3>, Axis<2, 3>>(),
    MakeVariant<Axis<2, 5>, Axis<2, 5>>(), MakeVariant<Flat, Axis<4, 3>>(),
    MakeVariant<Axis<4, 3>, Flat>(),       MakeVariant<Flat, Axis<4, 5>>(),
    MakeVariant<Axis<4, 5>, Flat>(),       MakeVariant<Flat, Axis<4, 7>>(),
    MakeVariant<Axis<4, 7>, Flat>()};

constexpr f32::WinogradKernels kKernels = {.variants = kVariants};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(f32::WinogradKernels, kKernels)
