#include "backends/cpu/quant/depthwise_kernels.h"

#include <algorithm>
#include <array>

#include "backends/cpu/quant/scaling.h"

CIRCLET_SIMD_BEGIN

// For each row, the byte shuffle that spreads its kLanes elements to their places in the lanes.
constexpr auto kSpreads = [] {
  std::array<std::array<uint8_t, kVectorBytes>, kGroup> spreads{};
  for (int row = 0; row < kGroup; ++row) {
    for (int i = 0; i < kVectorBytes; ++i) {
      spreads[row][i] = static_cast<uint8_t>(i % 4 == row * 4 / kGroup ? i / 4 : 0x80);
    }
  }
  return spreads;
}();

class Interleaver {
 public:
  HWY_INLINE explicit Interleaver(uint8_t flip)
      : flip_(hn::BitCast(kU8, hn::Set(kU32, flip * (kGroup == 4 ? 0x01010101u : 0x00010001u)))) {
    CIRCLET_UNROLL for (int r = 0; r < kGroup; ++r) spreads_[r] =
        hn::LoadU(kU8, kSpreads[r].data());
  }

  HWY_INLINE VI32 Load(const uint8_t* const* rows, size_t at) const {
    VU8 lanes = flip_;
    CIRCLET_UNROLL for (int r = 0; r < kGroup; ++r) {
      lanes = lanes ^ hn::TableLookupBytesOr0(BroadcastQuarter(rows[r] + at), spreads_[r]);
    }
    return hn::BitCast(kI32, lanes);
  }

 private:
  VU8 flip_;
  VU8 spreads_[kGroup];
};

// For runs that are shorter than a vector.
void InterleaveShort(const RowsToInterleave& from, int32_t* to, size_t to_stride) {
  const Interleaver interleaver(from.flip);
  uint8_t copies[4][kLanes] = {};
  const uint8_t* const rows[4] = {copies[0], copies[1], copies[2], copies[3]};
  for (int run = 0; run < from.runs; ++run) {
    for (int r = 0; r < kGroup; ++r) {
      CopyShort<kLanes / 2>(from.rows[r] + run * from.stride, copies[r], from.count);
    }
    StoreFirst(interleaver.Load(rows, 0), kI32, to + run * to_stride, from.count);
  }
}

void Interleave(const RowsToInterleave& from, int32_t* to, size_t to_stride) {
  if (from.count < kLanes) return InterleaveShort(from, to, to_stride);
  const Interleaver interleaver(from.flip);
  const size_t last = from.count - kLanes;
  const size_t stride = from.stride;
  const uint8_t* rows[kGroup];
  CIRCLET_UNROLL for (int r = 0; r < kGroup; ++r) rows[r] = from.rows[r];
  size_t at = 0;
  for (int runs = from.runs; runs > 0; --runs, at += stride, to += to_stride) {
    for (size_t i = 0; i < last; i += kLanes) {
      hn::StoreU(interleaver.Load(rows, at + i), kI32, to + i);
    }
    hn::StoreU(interleaver.Load(rows, at + last), kI32, to + last);
  }
}

// Four sites at a time, which fill one vector of bytes. kTaps is 0 for any number of taps.
template <int kTaps, bool kRectified>
HWY_NOINLINE void ConvolveSites(const DepthwisePass& pass, const ChannelScales& scales) {
  const int taps = kTaps != 0 ? kTaps : pass.taps;
  const int32_t* const tap_offsets = pass.tap_offsets;
  const Narrowing<kRectified> narrowing(scales.range);
  // The last four sites may overlap those before them.
  const DepthwiseSite* const last = pass.sites + pass.site_count - 4;
  for (int i = 0; i < pass.channels; i += kLanes) {
    const int channel = pass.first_channel + i;
    const int count = std::min(pass.channels - i, kLanes);
    const Scaling<kRectified> scaling(scales, channel);
    const VI32 bias = hn::LoadU(kI32, pass.bias + channel);
    const int32_t* const weights = pass.weights + ptrdiff_t{channel} * taps;
    const int32_t* const input = pass.input + i;
    uint8_t* const out = pass.output + channel;
    for (const DepthwiseSite* sites = pass.sites;; sites = std::min(sites + 4, last)) {
      const int32_t* windows[4];
      CIRCLET_UNROLL for (int s = 0; s < 4; ++s) windows[s] = input + sites[s].input;
      VI32 sums[4] = {bias, bias, bias, bias};
#pragma GCC unroll 6
      for (int tap = 0; tap < taps; ++tap) {
        const VI32 w = hn::LoadU(kI32, weights + tap * kLanes);
        CIRCLET_UNROLL for (int s = 0; s < 4; ++s) {
          sums[s] = Dot(sums[s], hn::LoadU(kI32, windows[s] + tap_offsets[tap]), w);
        }
      }
      const VU8 bytes = narrowing.Quarters(scaling.Apply(sums[0]), scaling.Apply(sums[1]),
                                           scaling.Apply(sums[2]), scaling.Apply(sums[3]));
      StoreQuarters(bytes,
                    {out + sites[0].output, out + sites[1].output, out + sites[2].output,
                     out + sites[3].output},
                    count);
      if (sites == last) break;
    }
  }
}

void Convolve(const DepthwisePass& pass, const ChannelScales& scales) {
  if (pass.site_count < 4) {
    DepthwiseSite sites[4];
    for (int s = 0; s < 4; ++s) sites[s] = pass.sites[std::min(s, pass.site_count - 1)];
    DepthwisePass repeated = pass;
    repeated.sites = sites;
    repeated.site_count = 4;
    return Convolve(repeated, scales);
  }
  constexpr int kTaps3x3 = kGroup == 4 ? 3 : 6;
  if (pass.taps == kTaps3x3) {
    (scales.rectified ? ConvolveSites<kTaps3x3, true> : ConvolveSites<kTaps3x3, false>)(pass,
                                                                                        scales);
  } else {
    (scales.rectified ? ConvolveSites<0, true> : ConvolveSites<0, false>)(pass, scales);
  }
}

constexpr DepthwiseKernels kKernels = {.interleave = Interleave, .convolve = Convolve};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(DepthwiseKernels, kKernels)
