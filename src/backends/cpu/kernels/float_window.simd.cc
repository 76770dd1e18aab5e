#include <algorithm>
#include <array>
#include <limits>

#include "backends/cpu/kernels/float_window.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/registers.h"
#include "backends/cpu/simd/word_math.h"

CIRCLET_SIMD_BEGIN

using f32::WindowArgs;
using f32::WindowKernel;

// Depthwise convolution with a common window: a tile of neighbouring outputs shares its loads.

// Eight sums cover the latency of the multiply-adds and leave room for a row of five taps.
constexpr int kMaxTile = 8;
constexpr int kMinTile = 3;

// With mask registers a last, partial vector of channels costs nothing. Without them it is moved
// back to overlap the one before.
constexpr bool kMasked = kVectorBytes == 64;

// Only half a window can overhang the image: `before` columns on the left, `after` on the right.
template <typename Math, int kWindow, int kStep, int kTile>
HWY_INLINE void AddTileRow(const float* in, Index stride, Index before, Index after, Index count,
                           const float* weights, VF32 (&sums)[kTile]) {
  constexpr int kColumns = (kTile - 1) * kStep + kWindow;
  VF32 taps[kWindow];
  CIRCLET_UNROLL
  for (int t = 0; t < kWindow; ++t) taps[t] = hn::Load(kF32, weights + t * kLanes);
  CIRCLET_UNROLL
  for (int i = 0; i < kColumns; ++i) {
    if ((i < kWindow / 2 && HWY_UNLIKELY(i < before)) ||
        (i >= kColumns - kWindow / 2 && HWY_UNLIKELY(kColumns - i <= after))) {
      Advance(in, stride);
      continue;
    }
    VF32 x = kMasked ? LoadFirst(kF32, in, count) : LoadAndAdvance(in, stride);
    if (kMasked) Advance(in, stride);
    KeepInRegister(x);
    CIRCLET_UNROLL
    for (int t = 0; t < kWindow; ++t) {
      const int from = i - t;
      if (from < 0 || from % kStep != 0 || from / kStep >= kTile) continue;
      sums[from / kStep] = Math::MulAdd(x, taps[t], sums[from / kStep]);
    }
  }
}

template <typename Math, int kWindow, int kStep, int kTile>
void DepthwiseTiles(const WindowArgs& original, Interval columns) {
  const WindowArgs args = original;
  const Index block = (1 + args.window_rows * kWindow) * kLanes;
  const VF32 low = Math::Broadcast(args.low), high = Math::Broadcast(args.high);
  const bool lowers = args.high < std::numeric_limits<float>::infinity();
  for (Index x = columns.begin; x < columns.end; x += kTile) {
    const Index first = x * kStep - args.pad;
    const Index after = first + (kTile - 1) * kStep + kWindow - args.input_width;
    const float* weights = args.weights;
    for (Index next = 0; next < args.channels; next += kLanes, weights += block) {
      const Index c = kMasked ? next : std::min(next, args.channels - kLanes);
      const Index count = std::min<Index>(kLanes, args.channels - c);
      VF32 sums[kTile];
      CIRCLET_UNROLL
      for (int i = 0; i < kTile; ++i) sums[i] = hn::Load(kF32, weights);
      const float* taps = weights + (1 + args.first_row * kWindow) * kLanes;
      for (Index r = 0; r < args.row_count; ++r, taps += kWindow * kLanes) {
        const float* in = args.rows[r];
        Advance(in, first * args.input_stride + c);
        AddTileRow<Math, kWindow, kStep>(in, args.input_stride, -first, after, count, taps, sums);
      }
      if (args.clamp) {
        CIRCLET_UNROLL
        for (VF32& sum : sums) sum = Math::Raise(sum, low);
      }
      if (lowers) {
        CIRCLET_UNROLL
        for (VF32& sum : sums) sum = Math::Lower(sum, high);
      }
      float* out = args.output + x * args.output_stride + c;
      CIRCLET_UNROLL
      for (const VF32& sum : sums) {
        if constexpr (kMasked) {
          StoreFirst(sum, kF32, out, count);
          Advance(out, args.output_stride);
        } else {
          StoreAndAdvance(sum, out, args.output_stride);
        }
      }
    }
  }
}

template <typename Math, int kWindow, int kStep>
void DepthwiseTiled(const WindowArgs& args) {
  static constexpr std::array kByWidth = {
      DepthwiseTiles<Math, kWindow, kStep, 3>, DepthwiseTiles<Math, kWindow, kStep, 4>,
      DepthwiseTiles<Math, kWindow, kStep, 5>, DepthwiseTiles<Math, kWindow, kStep, 6>,
      DepthwiseTiles<Math, kWindow, kStep, 7>, DepthwiseTiles<Math, kWindow, kStep, 8>};
  const Index tiles = DivideUp(args.output_width, kMaxTile);
  const Index wide = DivideUp(args.output_width, tiles);
  const Index split = args.output_width - (tiles * wide - args.output_width) * (wide - 1);
  kByWidth[wide - kMinTile](args, {0, split});
  if (split < args.output_width) kByWidth[wide - 1 - kMinTile](args, {split, args.output_width});
}

// Any window, a few output pixels at a time.

enum class Reduction { kWeightedSum, kMax, kAverage };

// The taps of output column `x` that lie inside the image.
HWY_INLINE Interval InsideTaps(const WindowArgs& args, Index x) {
  const Index first = x * args.step - args.pad;
  Interval taps = {0, args.window};
  if (first < 0) taps.begin = std::min(args.window, DivideUp(-first, args.dilation));
  if (first + (args.window - 1) * args.dilation >= args.input_width) {
    taps.end = std::max(taps.begin, DivideUp(args.input_width - first, args.dilation));
  }
  return taps;
}

// kPixels outputs from column `x` on, which all have the same `taps`, and kVectors vectors of
// `count` channels from `c` on.
template <typename Math, Reduction kReduction, int kPixels, int kVectors>
HWY_INLINE void ReduceTile(const WindowArgs& args, Index x, Interval taps, Index c, Index count) {
  constexpr bool kWeighted = kReduction == Reduction::kWeightedSum;
  constexpr int kResults = kPixels * kVectors;
  const Index whole = args.window_rows * args.window;
  const Index inside = args.row_count * taps.size();
  const Index block = (1 + whole) * kLanes;
  const float* weights = kWeighted ? args.weights + DivideUp(c, kLanes) * block : nullptr;
  const bool from_zero = kReduction != Reduction::kMax || (args.pad_counts && inside < whole);
  const Index pixel_step = args.step * args.input_stride;
  VF32 results[kResults];
  CIRCLET_UNROLL
  for (int i = 0; i < kResults; ++i) {
    results[i] = kWeighted
                     ? hn::Load(kF32, weights + i % kVectors * block)
                     : Math::Broadcast(from_zero ? 0 : -std::numeric_limits<float>::infinity());
  }
  for (Index r = 0; r < args.row_count; ++r) {
    for (Index t = taps.begin; t < taps.end; ++t) {
      const float* in =
          args.rows[r] + (x * args.step - args.pad + t * args.dilation) * args.input_stride + c;
      const Index tap = (1 + (args.first_row + r) * args.window + t) * kLanes;
      CIRCLET_UNROLL
      for (int i = 0; i < kResults; ++i) {
        const int v = i % kVectors;
        const VF32 value = LoadUpTo(kF32, in + v * kLanes, count);
        if (v == kVectors - 1) Advance(in, pixel_step);
        if constexpr (kWeighted) {
          results[i] = Math::MulAdd(value, hn::Load(kF32, weights + v * block + tap), results[i]);
        } else if constexpr (kReduction == Reduction::kMax) {
          results[i] = Math::Max(value, results[i]);
        } else {
          results[i] = Math::Add(results[i], value);
        }
      }
    }
  }
  float* out = args.output + x * args.output_stride + c;
  CIRCLET_UNROLL
  for (int i = 0; i < kResults; ++i) {
    if constexpr (kReduction == Reduction::kAverage) {
      const float factor = 1.0f / static_cast<float>(args.pad_counts ? whole : inside);
      results[i] = Math::Mul(results[i], Math::Broadcast(factor));
    }
    StoreUpTo(ClampWords<Math>(results[i], Math::Broadcast(args.low), Math::Broadcast(args.high)),
              kF32, out + i % kVectors * kLanes, count);
    if (i % kVectors == kVectors - 1) Advance(out, args.output_stride);
  }
}

// The last vector of channels, if it is not whole.
template <typename Math, Reduction kReduction, int kPixels>
HWY_NOINLINE void ReduceShort(const WindowArgs& args, Index x, Interval taps, Index c) {
  ReduceTile<Math, kReduction, kPixels, 1>(args, x, taps, c, args.channels - c);
}

template <typename Math, Reduction kReduction, int kPixels, int kVectors>
HWY_INLINE void ReducePixels(const WindowArgs& args, const WindowArgs& original, Index x,
                             Interval taps) {
  const Index end = args.channels;
  Index c = 0;
  for (; kVectors > 1 && c + kVectors * kLanes <= end; c += kVectors * kLanes)
    ReduceTile<Math, kReduction, kPixels, kVectors>(args, x, taps, c, kLanes);
  for (; c < end; c += kLanes) {
    if (kMasked ? end - c < kLanes : end < kLanes) {
      ReduceShort<Math, kReduction, kPixels>(original, x, taps, c);
    } else {
      ReduceTile<Math, kReduction, kPixels, 1>(args, x, taps, std::min(c, end - kLanes), kLanes);
    }
  }
}

template <typename Math, Reduction kReduction>
void Reduce(const WindowArgs& original) {
  constexpr int kPixels = 8, kVectors = 4;
  const WindowArgs args = original;
  // Many channels give enough independent sums in one pixel, and read memory in order.
  const bool few_channels = args.channels < kPixels * kLanes;
  for (Index x = 0; x < args.output_width;) {
    const Interval taps = InsideTaps(args, x);
    if (few_channels && x + kPixels <= args.output_width && taps.size() == args.window &&
        InsideTaps(args, x + kPixels - 1).size() == args.window) {
      ReducePixels<Math, kReduction, kPixels, 1>(args, original, x, taps);
      x += kPixels;
    } else {
      ReducePixels<Math, kReduction, 1, kVectors>(args, original, x++, taps);
    }
  }
}

template <typename Math>
WindowKernel ChooseDepthwise(const WindowArgs& args) {
  const Index overhang =
      (args.output_width - 1) * args.step + args.window - args.pad - args.input_width;
  if ((kMasked || args.channels >= kLanes) && args.dilation == 1 && args.output_width >= kMinTile &&
      std::max(args.pad, overhang) <= args.window / 2) {
    if (args.window == 3 && args.step == 1) return DepthwiseTiled<Math, 3, 1>;
    if (args.window == 3 && args.step == 2) return DepthwiseTiled<Math, 3, 2>;
    if (args.window == 5 && args.step == 1) return DepthwiseTiled<Math, 5, 1>;
    if (args.window == 5 && args.step == 2) return DepthwiseTiled<Math, 5, 2>;
    if (args.window == 7 && args.step == 1) return DepthwiseTiled<Math, 7, 1>;
  }
  return Reduce<Math, Reduction::kWeightedSum>;
}

template <typename Math>
constexpr f32::WindowKernels KernelsOf(const f32::WindowKernels* halves) {
  return {.lanes = kLanes,
          .overlaps = !kMasked,
          .choose_depthwise = ChooseDepthwise<Math>,
          .max_pool = Reduce<Math, Reduction::kMax>,
          .average_pool = Reduce<Math, Reduction::kAverage>,
          .halves = halves};
}

#if HWY_ARCH_ARM_A64
constexpr f32::WindowKernels kHalfKernels = KernelsOf<HalfPairs>(nullptr);
constexpr f32::WindowKernels kKernels = KernelsOf<Singles>(&kHalfKernels);
#else
constexpr f32::WindowKernels kKernels = KernelsOf<Singles>(nullptr);
#endif

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(f32::WindowKernels, kKernels)
