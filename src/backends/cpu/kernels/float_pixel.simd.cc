#include <algorithm>

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/simd/loops.h"
#include "backends/cpu/simd/math.h"
#include "backends/cpu/simd/partial.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

using f32::Function;
using f32::MapArgs;

template <Function kFunction>
HWY_INLINE VF32 Apply(VF32 x, const float* slopes, Index channel, Index count) {
  if constexpr (kFunction == Function::kHardSwish) return HardSwish(x);
  if constexpr (kFunction == Function::kSwish) return Swish(x);
  if constexpr (kFunction == Function::kSigmoid) return Sigmoid(x);
  if constexpr (kFunction == Function::kTanh) return Tanh(x);
  if constexpr (kFunction == Function::kGelu) return Gelu(x);
  if constexpr (kFunction == Function::kGeluTanh) return GeluTanh(x);
  if constexpr (kFunction == Function::kPrelu) {
    return hn::IfThenElse(x < hn::Zero(kF32), x * LoadUpTo(kF32, slopes + channel, count), x);
  }
  return x;
}

template <Function kFunction>
void MapFunction(const MapArgs args) {
  for (Index p = 0; p < args.pixels; ++p) {
    const float* in = args.input + p * args.input_stride;
    float* out = args.output + p * args.output_stride;
    Index c = 0;
    for (; c + kLanes <= args.channels; c += kLanes) {
      const VF32 x = hn::LoadU(kF32, in + c);
      hn::StoreU(Apply<kFunction>(x, args.activation.slopes, c, kLanes), kF32, out + c);
    }
    if (const Index rest = args.channels - c; rest > 0) {
      const VF32 x = LoadFirst(kF32, in + c, rest);
      StoreFirst(Apply<kFunction>(x, args.activation.slopes, c, rest), kF32, out + c, rest);
    }
  }
}

// The part of a map before its function.
template <bool kScale, bool kAdd>
void MapLinear(const MapArgs args) {
  const VF32 low = Splat(args.activation.low);
  const VF32 high = Splat(args.activation.high);
  const Index whole = (kAdd ? args.addend_channels : args.channels) / kLanes * kLanes;
  for (Index p = 0; p < args.pixels; ++p) {
    const float* in = args.input + p * args.input_stride;
    const float* addend = kAdd ? args.addend + p * args.addend_stride : nullptr;
    float* out = args.output + p * args.output_stride;
    const auto map = [&](Index c, Index count, Index addend_count) CIRCLET_INLINE_LAMBDA {
      VF32 x = LoadUpTo(kF32, in + c, count);
      if constexpr (kScale) x = x * LoadUpTo(kF32, args.scale + c, count);
      if (kAdd && addend_count > 0) x = x + LoadUpTo(kF32, addend + c, addend_count);
      StoreUpTo(Clamp(x, low, high), kF32, out + c, count);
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

void Map(const MapArgs& original) {
  static constexpr void (*kLinear[2][2])(MapArgs) = {
      {MapLinear<false, false>, MapLinear<false, true>},
      {MapLinear<true, false>, MapLinear<true, true>}};
  static constexpr void (*kFunctions[])(MapArgs) = {nullptr,
                                                    MapFunction<Function::kHardSwish>,
                                                    MapFunction<Function::kSwish>,
                                                    MapFunction<Function::kSigmoid>,
                                                    MapFunction<Function::kTanh>,
                                                    MapFunction<Function::kGelu>,
                                                    MapFunction<Function::kGeluTanh>,
                                                    MapFunction<Function::kPrelu>};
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

// x - x has no bit set, unless it is NaN.
bool AllFinite(const float* values, Index count) {
  VF32 bits = hn::Zero(kF32);
  ForEachVector<4 * kLanes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    VF32 some = hn::Zero(kF32);
    CIRCLET_UNROLL
    for (size_t at = 0; at < 4 * kLanes; at += kLanes) {
      if (at >= n) break;
      const VF32 x = LoadUpTo(kF32, values + i + at, n - at);
      some = hn::Or(some, hn::Sub(x, x));
    }
    bits = hn::Or(bits, some);
  });
  return hn::AllTrue(kI32, hn::BitCast(kI32, bits) == hn::Zero(kI32));
}

void BlendPixels(std::span<const f32::Blend> blends, Index channels, const float* input,
                 Index input_stride, float* output, Index output_stride) {
  for (const f32::Blend& blend : blends) {
    const float* lower = input + blend.lower * input_stride;
    const float* upper = input + blend.upper * input_stride;
    const float fraction = blend.fraction;
    const auto mix = [&](Index c, Index count) CIRCLET_INLINE_LAMBDA {
      const VF32 rest = LoadUpTo(kF32, lower + c, count) * Splat(1 - fraction);
      StoreUpTo(hn::MulAdd(LoadUpTo(kF32, upper + c, count), Splat(fraction), rest), kF32,
                output + c, count);
    };
    Index c = 0;
    for (; c + kLanes <= channels; c += kLanes) mix(c, kLanes);
    if (channels - c == 1) {
      output[c] = lower[c] * (1 - fraction) + upper[c] * fraction;
    } else if (c < channels) {
      mix(c, channels - c);
    }
    Advance(output, output_stride);
  }
}

constexpr f32::PixelKernels kKernels = {.map = Map,
                                        .sum = Sum,
                                        .energies = Energies,
                                        .weigh = Weigh,
                                        .all_finite = AllFinite,
                                        .blend = BlendPixels};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(f32::PixelKernels, kKernels)
