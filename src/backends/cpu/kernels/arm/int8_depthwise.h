// The 8-bit depthwise loops for sdot, on more channels at a time than one vector of sums holds.
#pragma once

#include <algorithm>

#include "backends/cpu/kernels/int8_depthwise.h"
#include "backends/cpu/kernels/scaling.h"
#include "backends/cpu/simd/registers.h"

#if HWY_ARCH_ARM && !defined(CIRCLET_ISA_NEON)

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

// Two vectors of channels for two sites at a time, which fill one vector of bytes. kTaps is 0 for
// any number of taps.
template <typename S, int kTaps>
HWY_NOINLINE void ConvolveSitePairs(const DepthwisePass& pass, const ChannelScales& scales,
                                    int offset) {
  const int taps = kTaps != 0 ? kTaps : pass.taps;
  const int channel = pass.first_channel + offset;
  const S scalings[2] = {S(scales, channel), S(scales, channel + kLanes)};
  const typename S::Narrow narrow(scales.range);
  const int32_t* const all_weights =
      static_cast<const int32_t*>(pass.weights) + ptrdiff_t{channel} * taps;
  const int32_t* const bias = pass.bias + channel;
  const int32_t* const input = static_cast<const int32_t*>(pass.input) + offset;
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
    int32x4_t sums[4];
    // A load costs less than copying a register.
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) sums[i] = LoadInOrder(bias + i % 2 * kLanes);
#pragma GCC unroll 3
    for (int tap = 0; tap < taps; ++tap) {
      CIRCLET_UNROLL for (int site = 0; site < 2; ++site) {
        const int32_t* at =
            (kTaps != 0 ? held_inputs[tap] : input + tap_offsets[tap]) + both[site].input;
        asm("" : "+r"(at));
        CIRCLET_UNROLL for (int v = 0; v < 2; ++v) {
          const int8x16_t weights =
              kTaps != 0 ? held_weights[tap][v] : load(all_weights + (v * taps + tap) * kLanes);
          sums[2 * site + v] = vdotq_s32(sums[2 * site + v], load(at + v * kLanes), weights);
        }
      }
    }
    VI32 results[4];
    CIRCLET_UNROLL for (int i = 0; i < 4; ++i) results[i] = scalings[i % 2].Apply(VI32(sums[i]));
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
