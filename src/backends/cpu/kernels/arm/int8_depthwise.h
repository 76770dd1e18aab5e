// The 8-bit depthwise loops for Arm, on more channels at a time than one vector of sums holds.
#pragma once

#include <algorithm>

#include "backends/cpu/kernels/int8_depthwise.h"
#include "backends/cpu/kernels/scaling.h"
#include "backends/cpu/simd/registers.h"

#if HWY_ARCH_ARM

#include "backends/cpu/kernels/arm/instructions.h"

CIRCLET_SIMD_BEGIN

// Interleaves runs of at least a vector of bytes.
template <bool kFlips>
HWY_NOINLINE void ZipRuns(const RowsToInterleave& from, int32_t* to, size_t to_stride) {
  const uint8x16_t flip = vdupq_n_u8(from.flip);
  const size_t last = from.count - kVectorBytes, stride = from.stride;
  const uint8_t* rows[4] = {from.rows[0], from.rows[1], from.rows[2], from.rows[3]};
  for (int runs = from.runs; runs > 0; --runs, Advance(to, to_stride)) {
    for (size_t i = 0;; i = std::min(i + kVectorBytes, last)) {
      uint8x16_t bytes[4];
      CIRCLET_UNROLL for (int r = 0; r < 4; ++r) {
        bytes[r] = kFlips ? veorq_u8(vld1q_u8(rows[r] + i), flip) : vld1q_u8(rows[r] + i);
      }
      const uint8x16x2_t upper = vzipq_u8(bytes[0], bytes[1]), lower = vzipq_u8(bytes[2], bytes[3]);
      int32_t* lanes = to + i;
      asm("" : "+r"(lanes));
      CIRCLET_UNROLL for (int half = 0; half < 2; ++half) {
        const uint16x8x2_t zipped =
            vzipq_u16(vreinterpretq_u16_u8(upper.val[half]), vreinterpretq_u16_u8(lower.val[half]));
        vst1q_s32(lanes + 2 * half * kLanes, vreinterpretq_s32_u16(zipped.val[0]));
        vst1q_s32(lanes + (2 * half + 1) * kLanes, vreinterpretq_s32_u16(zipped.val[1]));
      }
      if (i == last) break;
    }
    CIRCLET_UNROLL for (const uint8_t*& row : rows) Advance(row, stride);
  }
}

// Four vectors of sums, to which taps are added one or two at a time.
struct WindowSums {
#if defined(CIRCLET_ISA_NEON)
  // No weight is -128, so two products fit 16 bits. Each channel has two sums until the end.
  template <bool kFirst, int kTaps>
  HWY_INLINE void Add(const int8x16_t (&inputs)[kTaps][4], const int8x16_t (&weights)[kTaps][2]) {
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) {
      int16x8_t low = vmull_s8(vget_low_s8(inputs[0][i]), vget_low_s8(weights[0][i % 2]));
      int16x8_t high = vmull_high_s8(inputs[0][i], weights[0][i % 2]);
      if constexpr (kTaps == 2) {
        low = vmlal_s8(low, vget_low_s8(inputs[1][i]), vget_low_s8(weights[1][i % 2]));
        high = vmlal_high_s8(high, inputs[1][i], weights[1][i % 2]);
      }
      halves[i][0] = kFirst ? vpaddlq_s16(low) : vpadalq_s16(halves[i][0], low);
      halves[i][1] = kFirst ? vpaddlq_s16(high) : vpadalq_s16(halves[i][1], high);
    }
  }
  HWY_INLINE VI32 Total(int i) const {
    return VI32(
        vaddq_s32(vpaddq_s32(halves[i][0], halves[i][1]), vld1q_s32(bias + i % 2 * kLanes)));
  }

  const int32_t* bias;
  int32x4_t halves[4][2];
#else
  template <bool kFirst, int kTaps>
  HWY_INLINE void Add(const int8x16_t (&inputs)[kTaps][4], const int8x16_t (&weights)[kTaps][2]) {
    // A load costs less than copying a register.
    CIRCLET_UNROLL for (int i = 0; kFirst && i < 4; ++i) sums[i] =
        LoadInOrder(bias + i % 2 * kLanes);
    CIRCLET_UNROLL for (int i = 0; i < 4 * kTaps; ++i) {
      sums[i % 4] = vdotq_s32(sums[i % 4], inputs[i / 4][i % 4], weights[i / 4][i % 2]);
    }
  }
  HWY_INLINE VI32 Total(int i) const { return VI32(sums[i]); }

  const int32_t* bias;
  int32x4_t sums[4];
#endif
};

// Two vectors of channels for two sites at a time, which fill one vector of bytes. kTaps is 0 for
// any number of taps.
template <typename S, int kTaps>
HWY_NOINLINE void ConvolveSitePairs(const DepthwisePass& pass, const ChannelScales& scales,
                                    int offset) {
  const int taps = kTaps != 0 ? kTaps : pass.taps;
  const int channel = pass.first_channel + offset;
  const S scalings[2] = {S(scales, channel), S(scales, channel + kLanes)};
  const typename S::Narrow narrow(scales.range);
  const int32_t* const all_weights = pass.weights + ptrdiff_t{channel} * taps;
  const int32_t* const bias = pass.bias + channel;
  const int32_t* const input = pass.input + offset;
  uint8_t* const out = pass.output + channel;
  const auto load = [](const int32_t* from)
                        CIRCLET_INLINE_LAMBDA { return vreinterpretq_s8_s32(vld1q_s32(from)); };
  // Copies that the stores of bytes cannot be taken to change.
  int8x16_t held_weights[std::max(kTaps, 1)][2];
  const int32_t* held_inputs[std::max(kTaps, 1)];
  CIRCLET_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
    held_inputs[tap] = input + pass.tap_offsets[tap];
    held_weights[tap][0] = load(all_weights + tap * kLanes);
    held_weights[tap][1] = load(all_weights + (taps + tap) * kLanes);
  }
  const int32_t* const tap_offsets = pass.tap_offsets;
  const DepthwiseSite* const last = pass.sites + pass.site_count - 2;
  for (const DepthwiseSite* sites = pass.sites;; sites = std::min(sites + 2, last)) {
    const DepthwiseSite both[2] = {sites[0], sites[1]};
    WindowSums sums;
    sums.bias = bias;
    const auto add = [&]<bool kFirst, int kCount>(int first) CIRCLET_INLINE_LAMBDA {
      int8x16_t inputs[kCount][4], weights[kCount][2];
      CIRCLET_UNROLL for (int t = 0; t < kCount; ++t) {
        const int tap = first + t;
        CIRCLET_UNROLL for (int i = 0; i < 2; ++i) {
          const int32_t* at =
              (kTaps != 0 ? held_inputs[tap] : input + tap_offsets[tap]) + both[i].input;
          asm("" : "+r"(at));
          inputs[t][2 * i] = load(at);
          inputs[t][2 * i + 1] = load(at + kLanes);
          weights[t][i] =
              kTaps != 0 ? held_weights[tap][i] : load(all_weights + (i * taps + tap) * kLanes);
        }
      }
      sums.Add<kFirst>(inputs, weights);
    };
    add.template operator()<true, 1>(0);
    int tap = 1;
    for (; tap + 2 <= taps; tap += 2) add.template operator()<false, 2>(tap);
    if (tap < taps) add.template operator()<false, 1>(tap);
    VI32 results[4];
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) results[i] = scalings[i % 2].Apply(sums.Total(i));
    const uint8x16_t bytes = S::Quarters(narrow, results).raw;
    vst1_u8(out + both[0].output, vget_low_u8(bytes));
    vst1_u8(out + both[1].output, vget_high_u8(bytes));
    if (sites == last) break;
  }
}

// The first `channels`, a multiple of two vectors.
template <typename S>
struct ConvolveVectorPairs {
  static void Run(const DepthwisePass& pass, const ChannelScales& scales, int channels) {
    for (int offset = 0; offset < channels; offset += 2 * kLanes) {
      (pass.taps == 3 ? ConvolveSitePairs<S, 3> : ConvolveSitePairs<S, 0>)(pass, scales, offset);
    }
  }
};

CIRCLET_SIMD_END

#endif
