// The 8-bit depthwise loops that multiply the input's bytes as they lie, with smull and smlal.
#pragma once

#include <algorithm>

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

// kDirectLanes channels, for the only site or for two at a time. kTaps is 0 for any number of taps.
template <typename S, int kTaps, int kSites>
HWY_INLINE void MultiplySites(const DepthwisePass& pass, const ChannelScales& scales, int offset) {
  const int taps = kTaps != 0 ? kTaps : pass.taps;
  const auto* const weights =
      static_cast<const int8_t*>(pass.weights) + ptrdiff_t{pass.first_channel + offset} * taps;
  if (pass.channels >= kDirectLanes) offset = std::min(offset, pass.channels - kDirectLanes);
  const int channel = pass.first_channel + offset;
  const int count = pass.channels - offset;
  const S scalings[2] = {S(scales, channel), S(scales, channel + kLanes)};
  const typename S::Narrow narrow(scales.range);
  const int32x4_t bias[2] = {vld1q_s32(pass.bias + channel),
                             vld1q_s32(pass.bias + channel + kLanes)};
  const auto* const input = static_cast<const int8_t*>(pass.input) + offset;
  const int32_t* const tap_offsets = pass.tap_offsets;
  uint8_t* const out = pass.output + channel;
  // Copies that the stores of bytes cannot be taken to change.
  int8x8_t held_weights[std::max(kTaps, 1)];
  const int8_t* held_inputs[std::max(kTaps, 1)];
  CIRCLET_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
    held_inputs[tap] = input + tap_offsets[tap];
    held_weights[tap] = vld1_s8(weights + tap * kDirectLanes);
    asm("" : "+r"(held_inputs[tap]));
  }
  const DepthwiseSite* const last = pass.sites + pass.site_count - kSites;
  for (const DepthwiseSite* next = pass.sites;; next = std::min(next + kSites, last)) {
    const DepthwiseSite sites[2] = {next[0], next[kSites - 1]};
    int32x4_t sums[4] = {bias[0], bias[1], bias[0], bias[1]};
    const int8_t* windows[2] = {input + sites[0].input, input + sites[1].input};
    if (kTaps == 0) asm("" : "+r"(windows[0]), "+r"(windows[1]));
    // No weight is -128, so two products fit 16 bits.
    const auto add = [&](int first, int together) CIRCLET_INLINE_LAMBDA {
      int16x8_t products[kSites];
      CIRCLET_UNROLL for (int t = 0; t < together; ++t) {
        const int tap = first + t;
        const int8x8_t w = kTaps != 0 ? held_weights[tap] : vld1_s8(weights + tap * kDirectLanes);
        CIRCLET_UNROLL for (int s = 0; s < kSites; ++s) {
          const int8x8_t x = vld1_s8(kTaps != 0 ? held_inputs[tap] + sites[s].input
                                                : windows[s] + tap_offsets[tap]);
          products[s] = t == 0 ? vmull_s8(x, w) : vmlal_s8(products[s], x, w);
        }
      }
      CIRCLET_UNROLL for (int s = 0; s < kSites; ++s) {
        sums[2 * s] = vaddw_s16(sums[2 * s], vget_low_s16(products[s]));
        sums[2 * s + 1] = vaddw_high_s16(sums[2 * s + 1], products[s]);
      }
    };
    if constexpr (kTaps != 0) {
      CIRCLET_UNROLL for (int tap = 0; tap + 2 <= kTaps; tap += 2) add(tap, 2);
    } else {
      for (int tap = 0; tap + 2 <= taps; tap += 2) add(tap, 2);
    }
    if (taps % 2 != 0) add(taps - 1, 1);
    VI32 scaled[2 * kSites], results[4];
    CIRCLET_UNROLL for (int i = 0; i < 2 * kSites; ++i) scaled[i] = VI32(sums[i]);
    S::template ApplyEach<2>(scalings, scaled);
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) results[i] = scaled[i % (2 * kSites)];
    const VU8 bytes = S::Quarters(narrow, results);
    constexpr hn::Half<decltype(kU8)> kHalf;
    StoreUpTo(hn::LowerHalf(bytes), kHalf, out + sites[0].output, count);
    if (kSites == 2) StoreUpTo(hn::UpperHalf(kHalf, bytes), kHalf, out + sites[1].output, count);
    if (kSites == 1 || next == last) break;
  }
}

// The copies of its arguments are safe from the stores of bytes.
template <typename S, int kTaps, int kSites>
void MultiplyChannels(const DepthwisePass pass, const ChannelScales scales) {
  for (int offset = 0; offset < pass.channels; offset += kDirectLanes)
    MultiplySites<S, kTaps, kSites>(pass, scales, offset);
}

template <typename S>
struct MultiplyWindows {
  static void Run(const DepthwisePass& pass, const ChannelScales& scales) {
    constexpr int kHeldTaps = 9;
    const auto multiply = pass.site_count == 1     ? MultiplyChannels<S, 0, 1>
                          : pass.taps == kHeldTaps ? MultiplyChannels<S, kHeldTaps, 2>
                                                   : MultiplyChannels<S, 0, 2>;
    multiply(pass, scales);
  }
};

void ConvolveDirectly(const DepthwisePass& pass, const ChannelScales& scales) {
  WithScaling<MultiplyWindows>(scales, pass.first_channel, pass, scales);
}

CIRCLET_SIMD_END

#endif
