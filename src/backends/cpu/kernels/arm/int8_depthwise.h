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

// Two vectors of channels for kSites sites at a time, of which each two fill a vector of bytes. The
// last sites may overlap those before. kTaps is 0 for any number of taps.
template <typename S, int kTaps, int kSites>
HWY_NOINLINE void ConvolveSiteGroups(const DepthwisePass& pass, const ChannelScales& scales,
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
  // Copies that the stores of bytes cannot be taken to change.
  int32x4_t weights[std::max(kTaps, 1)][2];
  ptrdiff_t held_offsets[std::max(kTaps, 1)];
  CIRCLET_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
    held_offsets[tap] = pass.tap_offsets[tap];
    weights[tap][0] = vld1q_s32(all_weights + tap * kLanes);
    weights[tap][1] = vld1q_s32(all_weights + (taps + tap) * kLanes);
  }
  const int32_t* const tap_offsets = pass.tap_offsets;
  const DepthwiseSite* const last = pass.sites + pass.site_count - kSites;
  for (const DepthwiseSite* sites = pass.sites;; sites = std::min(sites + kSites, last)) {
    const int32_t* windows[kSites];
    uint8_t* results[kSites];
    CIRCLET_UNROLL for (int s = 0; s < kSites; ++s) {
      const int32_t* window = input + sites[s].input;
      asm("" : "+r"(window));
      windows[s] = window, results[s] = out + sites[s].output;
    }
    // An in-order core wants each operand loaded well before its use. A load costs less than a
    // copy.
    VI32 sums[2 * kSites];
    int32x4_t inputs[2 * kSites];
    CIRCLET_UNROLL for (int i = 0; i < 2 * kSites; ++i) sums[i].raw =
        LoadInOrder(bias + i % 2 * kLanes);
    const auto load = [&](int tap, int site) CIRCLET_INLINE_LAMBDA {
      const int32_t* at = windows[site] + (kTaps != 0 ? held_offsets[tap] : tap_offsets[tap]);
      asm("" : "+r"(at));
      inputs[2 * site] = LoadInOrder(at);
      inputs[2 * site + 1] = LoadInOrder(at + kLanes);
    };
    const auto load_weights = [&](int tap) CIRCLET_INLINE_LAMBDA {
      CIRCLET_UNROLL for (int v = 0; kTaps == 0 && v < 2; ++v) {
        weights[0][v] = LoadInOrder(all_weights + (v * taps + tap) * kLanes);
      }
    };
    const auto add = [&](int tap, int site) CIRCLET_INLINE_LAMBDA {
      CIRCLET_UNROLL for (int i = 2 * site; i < 2 * site + 2; ++i) {
        sums[i].raw = SdotLanes(sums[i].raw, inputs[i], weights[kTaps != 0 ? tap : 0][i % 2]);
      }
    };
    load_weights(0);
    CIRCLET_UNROLL for (int s = 0; s < kSites; ++s) load(0, s);
#pragma GCC unroll 2
    for (int tap = 1; tap < taps; ++tap) {
      CIRCLET_UNROLL for (int s = 0; s < kSites; ++s) {
        add(tap - 1, s);
        if (s + 1 == kSites) load_weights(tap);
        load(tap, s);
      }
    }
    CIRCLET_UNROLL for (int s = 0; s < kSites; ++s) add(taps - 1, s);
    S::template ApplyEach<2>(scalings, sums);
    VU8 bytes[kSites / 2];
    CIRCLET_UNROLL for (int i = 0; i < kSites / 2; ++i) {
      bytes[i] =
          S::Quarters(narrow, {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]});
    }
    CIRCLET_UNROLL for (int i = 0; i < kSites / 2; ++i) {
      vst1_u8(results[2 * i], vget_low_u8(bytes[i].raw));
      vst1_u8(results[2 * i + 1], vget_high_u8(bytes[i].raw));
    }
    if (sites == last) break;
  }
}

// The first `channels`, a multiple of two vectors.
template <typename S>
struct ConvolveVectorPairs {
  static void Run(const DepthwisePass& pass, const ChannelScales& scales, int channels) {
    const auto by_fours =
        pass.taps == 3 ? ConvolveSiteGroups<S, 3, 4> : ConvolveSiteGroups<S, 0, 4>;
    const auto by_twos = pass.taps == 3 ? ConvolveSiteGroups<S, 3, 2> : ConvolveSiteGroups<S, 0, 2>;
    // Fours are quicker, but for five or six sites they would compute eight.
    const auto convolve = pass.site_count == 4 || pass.site_count > 6 ? by_fours : by_twos;
    for (int offset = 0; offset < channels; offset += 2 * kLanes) convolve(pass, scales, offset);
  }
};

CIRCLET_SIMD_END

#endif
