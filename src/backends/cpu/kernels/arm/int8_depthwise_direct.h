// The 8-bit depthwise loops that multiply the input's bytes as they lie, with smull and smlal.
#pragma once

#include <algorithm>
#include <utility>

#include "backends/cpu/kernels/int8_depthwise.h"
#include "backends/cpu/kernels/int8_gemm_stage.h"
#include "backends/cpu/kernels/scaling.h"
#include "backends/cpu/simd/registers.h"

#if HWY_ARCH_ARM

CIRCLET_SIMD_BEGIN

void CopyRuns(const RowsToInterleave& given, void* lanes, size_t to_stride) {
  const RowsToInterleave from = given;
  const auto copy = [&](size_t count) CIRCLET_INLINE_LAMBDA {
    const uint8_t* row = from.rows[0];
    auto* to = static_cast<uint8_t*>(lanes);
    for (int run = 0; run < from.runs; ++run, Advance(row, from.stride), Advance(to, to_stride)) {
      size_t i = 0;
      for (; i + 4 * kVectorBytes <= count; i += 4 * kVectorBytes) {
        VU8 bytes[4];
        CIRCLET_UNROLL for (size_t v = 0; v < 4; ++v) bytes[v] =
            hn::LoadU(kU8, row + i + v * kVectorBytes);
        CIRCLET_UNROLL for (size_t v = 0; v < 4; ++v) {
          hn::StoreU(bytes[v] ^ hn::Set(kU8, from.flip), kU8, to + i + v * kVectorBytes);
        }
      }
      if (i < count) Stage<4>(row + i, count - i, from.flip, to + i);
    }
  };
  from.count == kDepthwiseBlock ? copy(kDepthwiseBlock) : copy(from.count);
}

// A vector of kDirectLanes channels of a pass.
struct DirectVector {
  HWY_INLINE DirectVector(const DepthwisePass& pass, int taps, ptrdiff_t first) {
    const ptrdiff_t offset = std::min<ptrdiff_t>(first, std::max(pass.channels - kDirectLanes, 0));
    channel = pass.first_channel + offset;
    weights = static_cast<const int8_t*>(pass.weights) + (pass.first_channel + first) * taps;
    input = static_cast<const int8_t*>(pass.input) + offset;
    output = pass.output + channel;
    low_bias = vld1q_s32(pass.bias + channel);
    high_bias = vld1q_s32(pass.bias + channel + kLanes);
  }

  ptrdiff_t channel;
  const int8_t* weights;
  const int8_t* input;
  uint8_t* output;
  int32x4_t low_bias, high_bias;
};

// Two vectors' windows, which fill one vector of bytes: factors(half, tap) gives an input and its
// weights. kTaps is 0 for any number of taps.
template <int kTaps, typename S, int kScalings, typename Factors>
HWY_INLINE void MultiplyHalves(const DirectVector& first, const DirectVector& second, int taps,
                               const Factors& factors, const S (&scalings)[kScalings],
                               const typename S::Narrow& narrow, uint8_t* const (&outputs)[2],
                               int count) {
  int32x4_t sums[4] = {first.low_bias, first.high_bias, second.low_bias, second.high_bias};
  // No weight is -128, so two products fit 16 bits.
  const auto add = [&](int tap, int together) CIRCLET_INLINE_LAMBDA {
    int16x8_t products[2];
    CIRCLET_UNROLL for (int i = 0; i < 2 * together; ++i) {
      const std::pair<int8x8_t, int8x8_t> pair = factors(i % 2, tap + i / 2);
      products[i % 2] = i < 2 ? vmull_s8(pair.first, pair.second)
                              : vmlal_s8(products[i % 2], pair.first, pair.second);
    }
    CIRCLET_UNROLL for (int half = 0; half < 2; ++half) {
      sums[2 * half] = vaddw_s16(sums[2 * half], vget_low_s16(products[half]));
      sums[2 * half + 1] = vaddw_high_s16(sums[2 * half + 1], products[half]);
    }
  };
  if constexpr (kTaps != 0) {
    CIRCLET_UNROLL for (int tap = 0; tap + 2 <= kTaps; tap += 2) add(tap, 2);
  } else {
    for (int tap = 0; tap + 2 <= taps; tap += 2) add(tap, 2);
  }
  if (taps % 2 != 0) add(taps - 1, 1);
  VI32 results[] = {VI32(sums[0]), VI32(sums[1]), VI32(sums[2]), VI32(sums[3])};
  S::template ApplyEach<kScalings>(scalings, results);
  const VU8 bytes = S::Quarters(narrow, results);
  constexpr hn::Half<decltype(kU8)> kHalf;
  StoreUpTo(hn::LowerHalf(bytes), kHalf, outputs[0], count);
  StoreUpTo(hn::UpperHalf(kHalf, bytes), kHalf, outputs[1], count);
}

// One vector of channels, for two sites at a time.
template <typename S, int kTaps>
HWY_INLINE void MultiplySitePairs(const DepthwisePass& pass, const ChannelScales& scales,
                                  int first) {
  const int taps = kTaps != 0 ? kTaps : pass.taps;
  const DirectVector vector(pass, taps, first);
  const S scalings[] = {S(scales, vector.channel), S(scales, vector.channel + kLanes)};
  const typename S::Narrow narrow(scales.range);
  const int32_t* const tap_offsets = pass.tap_offsets;
  // Copies that the stores of bytes cannot be taken to change.
  int8x8_t held_weights[std::max(kTaps, 1)];
  const int8_t* held_inputs[std::max(kTaps, 1)];
  CIRCLET_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
    held_inputs[tap] = vector.input + tap_offsets[tap];
    held_weights[tap] = vld1_s8(vector.weights + tap * kDirectLanes);
    asm("" : "+r"(held_inputs[tap]));
  }
  const DepthwiseSite* const last = pass.sites + pass.site_count - 2;
  for (const DepthwiseSite* next = pass.sites;; next = std::min(next + 2, last)) {
    const DepthwiseSite sites[2] = {next[0], next[1]};
    const int8_t* windows[2] = {vector.input + sites[0].input, vector.input + sites[1].input};
    if (kTaps == 0) asm("" : "+r"(windows[0]), "+r"(windows[1]));
    const auto factors = [&](int s, int tap) CIRCLET_INLINE_LAMBDA {
      if constexpr (kTaps != 0)
        return std::pair(vld1_s8(held_inputs[tap] + sites[s].input), held_weights[tap]);
      return std::pair(vld1_s8(windows[s] + tap_offsets[tap]),
                       vld1_s8(vector.weights + tap * kDirectLanes));
    };
    MultiplyHalves<kTaps>(vector, vector, taps, factors, scalings, narrow,
                          {vector.output + sites[0].output, vector.output + sites[1].output},
                          pass.channels);
    if (next == last) break;
  }
}

// The only site, as in a streaming model, for two vectors of channels at a time.
template <typename S>
void MultiplySite(const DepthwisePass pass, const ChannelScales scales) {
  const typename S::Narrow narrow(scales.range);
  const DepthwiseSite site = pass.sites[0];
  const int last = (pass.channels - 1) / kDirectLanes * kDirectLanes;
  for (int first = 0; first <= last; first += 2 * kDirectLanes) {
    const DirectVector a(pass, pass.taps, first);
    const DirectVector b(pass, pass.taps, std::min(first + kDirectLanes, last));
    const S scalings[] = {S(scales, a.channel), S(scales, a.channel + kLanes), S(scales, b.channel),
                          S(scales, b.channel + kLanes)};
    const int8_t* const windows[2] = {a.input + site.input, b.input + site.input};
    const auto factors = [&](int half, int tap) CIRCLET_INLINE_LAMBDA {
      return std::pair(vld1_s8(windows[half] + pass.tap_offsets[tap]),
                       vld1_s8((half == 0 ? a : b).weights + tap * kDirectLanes));
    };
    MultiplyHalves<0>(a, b, pass.taps, factors, scalings, narrow,
                      {a.output + site.output, b.output + site.output}, pass.channels);
  }
}

// The copies of its arguments are safe from the stores of bytes.
template <typename S, int kTaps>
void MultiplyChannels(const DepthwisePass pass, const ChannelScales scales) {
  for (int offset = 0; offset < pass.channels; offset += kDirectLanes)
    MultiplySitePairs<S, kTaps>(pass, scales, offset);
}

template <typename S>
struct MultiplyWindows {
  static void Run(const DepthwisePass& pass, const ChannelScales& scales) {
    constexpr int kHeldTaps = 9;
    const auto multiply = pass.site_count == 1     ? MultiplySite<S>
                          : pass.taps == kHeldTaps ? MultiplyChannels<S, kHeldTaps>
                                                   : MultiplyChannels<S, 0>;
    multiply(pass, scales);
  }
};

void ConvolveDirectly(const DepthwisePass& pass, const ChannelScales& scales) {
  WithScaling<MultiplyWindows>(scales, pass.first_channel, pass, scales);
}

CIRCLET_SIMD_END

#endif
