#include "backends/cpu/kernels/gradient.h"

#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/partial.h"

CIRCLET_SIMD_BEGIN

// Three quarters of the registers hold sums.
constexpr int kSums = kVectorRegisters * 3 / 4;
constexpr int kPanelVectors = kVectorRegisters / 8;

// Only the last vector of a row may be short.
template <int kRows, int kVectors>
HWY_NOINLINE void OuterTile(const OuterProducts& args, Index row) {
  const size_t last = args.cols - (kVectors - 1) * kLanes;
  const auto lanes_of = [=](int v) { return v + 1 < kVectors ? size_t{kLanes} : last; };
  const Index stride = args.stride;
  float* to = args.sums + row * stride;
  VF32 sums[kRows][kVectors];
  CIRCLET_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(kF32);
  const float* first = args.a + row;
  const float* b = args.b;
  for (const int32_t *offset = args.offsets, *end = offset + args.count; offset != end;
       ++offset, b += stride) {
    const float* a = first + *offset;
    VF32 values[kVectors];
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) values[v] = LoadUpTo(kF32, b + v * kLanes, lanes_of(v));
    CIRCLET_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const VF32 factor = Splat(a[r]);
      CIRCLET_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, values[v], sums[r][v]);
    }
  }
  // Through memory, so that the short loads and stores are not unrolled for every row.
  HWY_ALIGN float tile[kRows * kVectors * kLanes];
  CIRCLET_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) {
    hn::Store(sums[i / kVectors][i % kVectors], kF32, tile + i * kLanes);
  }
  _Pragma("GCC unroll 1") for (int r = 0; r < kRows; ++r, to += stride) {
    CIRCLET_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      VF32 sum = hn::Load(kF32, tile + (r * kVectors + v) * kLanes);
      if (args.accumulate) sum = hn::Add(sum, LoadUpTo(kF32, to + v * kLanes, lanes_of(v)));
      StoreUpTo(sum, kF32, to + v * kLanes, lanes_of(v));
    }
  }
}

template <int kVectors>
void OuterPanel(const OuterProducts& args) {
  if constexpr (kVectors > 1) {
    if (args.cols <= (kVectors - 1) * kLanes) return OuterPanel<kVectors - 1>(args);
  }
  constexpr int kRows = kSums / kVectors;
  Index row = 0;
  for (; row + kRows <= args.rows; row += kRows) OuterTile<kRows, kVectors>(args, row);
  for (; row + 4 <= args.rows; row += 4) OuterTile<4, kVectors>(args, row);
  for (; row < args.rows; ++row) OuterTile<1, kVectors>(args, row);
}

void TapWeights(const TapRun& run, const float* input, float* weights) {
  constexpr int kChains = 4;  // Of additions, which hide each other's latency.
  ForEachVector<kLanes>(run.channels, [&](size_t c, size_t count) CIRCLET_INLINE_LAMBDA {
    VF32 sums[kChains] = {LoadUpTo(kF32, weights + c, count), Splat(0), Splat(0), Splat(0)};
    const float* x = input + c;
    const float* g = run.gradient + c;
    const auto add = [&](VF32& sum) CIRCLET_INLINE_LAMBDA {
      sum = hn::MulAdd(LoadUpTo(kF32, x, count), LoadUpTo(kF32, g, count), sum);
      x += run.input_stride;
      g += run.gradient_stride;
    };
    Index left = run.pixels;
    for (; left >= kChains; left -= kChains) {
      CIRCLET_UNROLL
      for (VF32& sum : sums) add(sum);
    }
    for (; left > 0; --left) add(sums[0]);
    StoreUpTo(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])), kF32, weights + c,
              count);
  });
}

void TapInputs(const TapRun& run, const float* weights, float* input) {
  const float* g = run.gradient;
  for (Index p = 0; p < run.pixels; ++p, input += run.input_stride, g += run.gradient_stride) {
    ForEachVector<kLanes>(run.channels, [&](size_t c, size_t count) CIRCLET_INLINE_LAMBDA {
      StoreUpTo(hn::MulAdd(LoadUpTo(kF32, weights + c, count), LoadUpTo(kF32, g + c, count),
                           LoadUpTo(kF32, input + c, count)),
                kF32, input + c, count);
    });
  }
}

void Clamp(const float* gradient, const float* values, float lowest, float highest, Index size,
           float* result) {
  ForEachVector<kLanes>(size, [&](size_t i, size_t count) CIRCLET_INLINE_LAMBDA {
    const VF32 value = LoadUpTo(kF32, values + i, count);
    const auto passes = hn::And(hn::Gt(value, Splat(lowest)), hn::Lt(value, Splat(highest)));
    StoreUpTo(hn::IfThenElseZero(passes, LoadUpTo(kF32, gradient + i, count)), kF32, result + i,
              count);
  });
}

void TakeMaximum(const float* input, const float* maximum, Index channels, float* left,
                 float* sums) {
  ForEachVector<kLanes>(channels, [&](size_t c, size_t count) CIRCLET_INLINE_LAMBDA {
    const auto takes = hn::Ge(LoadUpTo(kF32, input + c, count), LoadUpTo(kF32, maximum + c, count));
    const VF32 gradient = LoadUpTo(kF32, left + c, count);
    StoreUpTo(hn::Add(LoadUpTo(kF32, sums + c, count), hn::IfThenElseZero(takes, gradient)), kF32,
              sums + c, count);
    StoreUpTo(hn::IfThenZeroElse(takes, gradient), kF32, left + c, count);
  });
}

constexpr GradientKernels kKernels = {
    kPanelVectors * kLanes, OuterPanel<kPanelVectors>, TapWeights, TapInputs, Clamp, TakeMaximum};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(GradientKernels, kKernels)
