#include <algorithm>

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/simd/extremes.h"
#include "backends/cpu/simd/half.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/registers.h"
#include "backends/cpu/simd/word_math.h"

CIRCLET_SIMD_BEGIN

using f32::Function;
using f32::MapArgs;

template <typename Math, Function kFunction>
HWY_INLINE VF32 Apply(VF32 x, const float* slopes, Index channel, Index count) {
  if constexpr (kFunction == Function::kHardSwish) return HardSwish<Math>(x);
  if constexpr (kFunction == Function::kSwish) return Math::template Apply<Swish>(x);
  if constexpr (kFunction == Function::kSigmoid) return Math::template Apply<Sigmoid>(x);
  if constexpr (kFunction == Function::kTanh) return Math::template Apply<Tanh>(x);
  if constexpr (kFunction == Function::kGelu) return Math::template Apply<Gelu>(x);
  if constexpr (kFunction == Function::kGeluTanh) return Math::template Apply<GeluTanh>(x);
  if constexpr (kFunction == Function::kPrelu)
    return Math::IfNegative(x, Math::Mul(x, LoadUpTo(kF32, slopes + channel, count)));
  return x;
}

template <typename Math, Function kFunction>
void MapFunction(const MapArgs args) {
  // Arm's cores look too few instructions ahead to overlap the turns of a loop by themselves.
  constexpr int kWays = HWY_ARCH_ARM_A64 ? 4 / Math::kPerWord : 1;
  const float* const slopes = args.activation.slopes;
  for (Index p = 0; p < args.pixels; ++p) {
    const float* in = args.input + p * args.input_stride;
    float* out = args.output + p * args.output_stride;
    Index c = 0;
    for (; kWays > 1 && c + kWays * kLanes <= args.channels; c += kWays * kLanes) {
      VF32 y[kWays];
      CIRCLET_UNROLL for (int i = 0; i < kWays; ++i) {
        const Index at = c + i * kLanes;
        y[i] = Apply<Math, kFunction>(hn::LoadU(kF32, in + at), slopes, at, kLanes);
      }
      CIRCLET_UNROLL for (int i = 0; i < kWays; ++i) hn::StoreU(y[i], kF32, out + c + i * kLanes);
    }
    for (; c + kLanes <= args.channels; c += kLanes) {
      const VF32 x = hn::LoadU(kF32, in + c);
      hn::StoreU(Apply<Math, kFunction>(x, slopes, c, kLanes), kF32, out + c);
    }
    if (const Index rest = args.channels - c; rest > 0) {
      const VF32 x = LoadFirst(kF32, in + c, rest);
      StoreFirst(Apply<Math, kFunction>(x, slopes, c, rest), kF32, out + c, rest);
    }
  }
}

// The part of a map before its function.
template <typename Math, bool kScale, bool kAdd>
void MapLinear(const MapArgs args) {
  const VF32 low = Math::Broadcast(args.activation.low);
  const VF32 high = Math::Broadcast(args.activation.high);
  const Index whole = (kAdd ? args.addend_channels : args.channels) / kLanes * kLanes;
  for (Index p = 0; p < args.pixels; ++p) {
    const float* in = args.input + p * args.input_stride;
    const float* addend = kAdd ? args.addend + p * args.addend_stride : nullptr;
    float* out = args.output + p * args.output_stride;
    const auto map = [&](Index c, Index count, Index addend_count) CIRCLET_INLINE_LAMBDA {
      VF32 x = LoadUpTo(kF32, in + c, count);
      if constexpr (kScale) x = Math::Mul(x, LoadUpTo(kF32, args.scale + c, count));
      if (kAdd && addend_count > 0) x = Math::Add(x, LoadUpTo(kF32, addend + c, addend_count));
      StoreUpTo(ClampWords<Math>(x, low, high), kF32, out + c, count);
    };
    Index c = 0;
    for (; c < whole; c += kLanes) map(c, kLanes, kLanes);
    for (; c < args.channels; c += kLanes) map(c, args.channels - c, args.addend_channels - c);
  }
}

// Makes dense pixels one long pixel, where nothing depends on the channel.
MapArgs Flatten(MapArgs args) {
  const Index channels = args.channels;
  const bool dense =
      args.input_stride == channels && args.output_stride == channels &&
      (!args.addend || (args.addend_stride == channels && args.addend_channels == channels));
  if (dense && !args.scale && !args.activation.slopes) {
    args.addend_channels = args.channels = channels * args.pixels;
    args.pixels = 1;
  }
  return args;
}

template <typename Math>
void Map(const MapArgs& original) {
  static constexpr void (*kLinear[2][2])(MapArgs) = {
      {MapLinear<Math, false, false>, MapLinear<Math, false, true>},
      {MapLinear<Math, true, false>, MapLinear<Math, true, true>}};
  static constexpr void (*kFunctions[])(MapArgs) = {nullptr,
                                                    MapFunction<Math, Function::kHardSwish>,
                                                    MapFunction<Math, Function::kSwish>,
                                                    MapFunction<Math, Function::kSigmoid>,
                                                    MapFunction<Math, Function::kTanh>,
                                                    MapFunction<Math, Function::kGelu>,
                                                    MapFunction<Math, Function::kGeluTanh>,
                                                    MapFunction<Math, Function::kPrelu>};
  MapArgs args = Flatten(original);
  const auto function = kFunctions[static_cast<int>(args.activation.function)];
  if (args.scale || args.addend || args.activation.clamps() || !function) {
    kLinear[args.scale != nullptr][args.addend != nullptr](args);
    args.input = args.output;
    args.input_stride = args.output_stride;
  }
  if (function) function(args);
}

template <int kPixels>
HWY_INLINE VF32 SumTree(const float* input, Index stride, Index count) {
  if constexpr (kPixels == 1) {
    return LoadUpTo(kF32, input, count);
  } else {
    return SumTree<kPixels / 2>(input, stride, count) +
           SumTree<kPixels / 2>(input + kPixels / 2 * stride, stride, count);
  }
}

void Sum(const float* input, Index stride, Index pixels, Index channels, float* sums) {
  constexpr Index kBlock = 64;  // Few enough pixels to stay in the cache from vector to vector.
  constexpr int kTree = 8;      // Enough to hide the latency of the running sum.
  for (Index first = 0; first < pixels; first += kBlock) {
    const Index end = std::min(pixels, first + kBlock);
    for (Index c = 0; c < channels; c += kLanes) {
      const Index count = channels - c;
      VF32 sum = hn::Zero(kF32);
      Index p = first;
      for (; p + kTree <= end; p += kTree)
        sum += SumTree<kTree>(input + p * stride + c, stride, count);
      for (; p < end; ++p) sum += LoadUpTo(kF32, input + p * stride + c, count);
      StoreUpTo(sum + LoadUpTo(kF32, sums + c, count), kF32, sums + c, count);
    }
  }
}

void Energies(const float* input, Index stride, Index pixels, Index channels, float* sums) {
  for (Index p = 0; p < pixels; ++p, input += stride) {
    VF32 sum = hn::Zero(kF32);
    ForEachVector<kLanes>(channels, [&](size_t c, size_t count) CIRCLET_INLINE_LAMBDA {
      const VF32 x = LoadUpTo(kF32, input + c, count);
      sum = hn::MulAdd(x, x, sum);
    });
    sums[p] = hn::GetLane(hn::SumOfLanes(kF32, sum));
  }
}

void Weigh(const float* factors, const float* input, Index stride, Index pixels, Index channels,
           float* sums) {
  ForEachVector<kLanes>(channels, [&](size_t c, size_t count) CIRCLET_INLINE_LAMBDA {
    VF32 sum = hn::Zero(kF32);
    for (Index p = 0; p < pixels; ++p)
      sum = hn::MulAdd(LoadUpTo(kF32, input + p * stride + c, count), Splat(factors[p]), sum);
    StoreUpTo(sum, kF32, sums + c, count);
  });
}

// Zero times x is zero, unless it is NaN.
bool AllFinite(const float* values, Index count) {
  constexpr size_t kWays = 8;
  const VF32 zero = hn::Zero(kF32);
  VF32 sums[kWays] = {zero, zero, zero, zero, zero, zero, zero, zero};
  ForEachVector<kWays * kLanes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    CIRCLET_UNROLL
    for (size_t way = 0; way < kWays; ++way) {
      const size_t at = way * kLanes;
      if (at < n) sums[way] = hn::MulAdd(LoadUpTo(kF32, values + i + at, n - at), zero, sums[way]);
    }
  });
  CIRCLET_UNROLL
  for (size_t way = 1; way < kWays; ++way) sums[0] += sums[way];
  return !HasNan(sums[0]);
}

template <typename Math>
void BlendPixels(std::span<const f32::Blend> blends, Index channels, const float* input,
                 Index input_stride, float* output, Index output_stride) {
  for (const f32::Blend& blend : blends) {
    const float* lower = input + blend.lower * input_stride;
    const float* upper = input + blend.upper * input_stride;
    const float fraction = blend.fraction;
    const auto mix = [&](Index c, Index count) CIRCLET_INLINE_LAMBDA {
      const VF32 rest = Math::Mul(LoadUpTo(kF32, lower + c, count), Math::Broadcast(1 - fraction));
      StoreUpTo(Math::MulAdd(LoadUpTo(kF32, upper + c, count), Math::Broadcast(fraction), rest),
                kF32, output + c, count);
    };
    Index c = 0;
    for (; c + kLanes <= channels; c += kLanes) mix(c, kLanes);
    if (Math::kPerWord == 1 && channels - c == 1) {
      output[c] = lower[c] * (1 - fraction) + upper[c] * fraction;
    } else if (c < channels) {
      mix(c, channels - c);
    }
    Advance(output, output_stride);
  }
}

#if HWY_ARCH_ARM_A64

// Where both images are dense and have no padding, their pixels are one run.
MapArgs FlattenConversion(MapArgs args, Index float_stride, Index word_stride) {
  if (float_stride == args.channels && 2 * word_stride == args.channels) {
    args.channels *= args.pixels;
    args.pixels = 1;
  }
  return args;
}

void NarrowToHalves(const MapArgs& original) {
  const MapArgs args = FlattenConversion(original, original.input_stride, original.output_stride);
  const Index pairs = args.channels & -(2 * kLanes), last = args.channels & -kLanes;
  const Index rest = args.channels - last;
  const auto mask = hn::FirstN(kF32, rest);
  for (Index p = 0; p < args.pixels; ++p) {
    const float* in = args.input + p * args.input_stride;
    float* out = args.output + p * args.output_stride;
#pragma GCC unroll 2
    for (Index c = 0; c < pairs; c += 2 * kLanes) {
      const VF32 first = hn::LoadU(kF32, in + c), second = hn::LoadU(kF32, in + c + kLanes);
      hn::StoreU(HalfPairs::Narrow(first, second), kF32, out + c / 2);
    }
    auto* const halves = reinterpret_cast<uint16_t*>(out);
    if (pairs < last) StoreHalves(hn::LoadU(kF32, in + pairs), halves + pairs);
    if (rest == 0) continue;
    if (rest == kLanes - 1 && p + 1 < args.pixels) {  // As in RGB: another pixel lies beyond.
      StoreHalves(hn::IfThenElseZero(mask, hn::LoadU(kF32, in + last)), halves + last);
    } else {
      const VF32 x = LoadFirst(kF32, in + last, rest);
      StoreFirst(HalfPairs::Narrow(x, x), kF32, out + last / 2, DivideUp(rest, 2));
    }
  }
}

void WidenFromHalves(const MapArgs& original) {
  const MapArgs args = FlattenConversion(original, original.output_stride, original.input_stride);
  for (Index p = 0; p < args.pixels; ++p) {
    const float* in = args.input + p * args.input_stride;
    float* out = args.output + p * args.output_stride;
    ForEachVector<2 * kLanes>(args.channels, [&](size_t c, size_t count) CIRCLET_INLINE_LAMBDA {
      const VF32 words = LoadUpTo(kF32, in + c / 2, count / 2);
      StoreUpTo(HalfPairs::WidenFirst(words), kF32, out + c, count);
      if (count > kLanes)
        StoreUpTo(HalfPairs::WidenSecond(words), kF32, out + c + kLanes, count - kLanes);
    });
  }
}

constexpr f32::PixelKernels kHalfKernels = {.map = Map<HalfPairs>,
                                            .blend = BlendPixels<HalfPairs>,
                                            .narrow = NarrowToHalves,
                                            .widen = WidenFromHalves};
#endif

constexpr f32::PixelKernels kKernels = {
    .map = Map<Singles>,
    .sum = Sum,
    .energies = Energies,
    .weigh = Weigh,
    .all_finite = AllFinite,
    .blend = BlendPixels<Singles>,
#if HWY_ARCH_ARM_A64
    .halves = &kHalfKernels,
#endif
};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(f32::PixelKernels, kKernels)
