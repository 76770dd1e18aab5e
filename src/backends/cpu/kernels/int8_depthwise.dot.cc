#include "backends/cpu/kernels/int8_depthwise.h"

#include <algorithm>
#include <array>

#include "backends/cpu/kernels/arm/int8_depthwise.h"
#include "backends/cpu/kernels/arm/int8_depthwise_direct.h"
#include "backends/cpu/kernels/scaling.h"
#include "backends/cpu/simd/registers.h"

CIRCLET_SIMD_BEGIN

#if !defined(CIRCLET_ISA_NEON)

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
  HWY_INLINE Interleaver() {
    CIRCLET_UNROLL for (int r = 0; r < kGroup; ++r) spreads_[r] =
        hn::LoadU(kU8, kSpreads[r].data());
  }

  // Puts the rows from kFirstRow on into `lanes`, which has zeros in their places.
  template <int kFirstRow>
  HWY_INLINE VU8 Merge(VU8 lanes, const uint8_t* const* rows, size_t at) const {
    CIRCLET_UNROLL for (int r = kFirstRow; r < kGroup; ++r) {
      const VU8 row = BroadcastQuarter(rows[r] + at);
      lanes = r == 0 ? hn::TableLookupBytesOr0(row, spreads_[r])
                     : MergeShuffled(lanes, row, spreads_[r]);
    }
    return lanes;
  }

 private:
  VU8 spreads_[kGroup];
};

// The flip of the rows from `first_row` on.
HWY_INLINE VI32 FlipLanes(uint8_t flip, int first_row) {
  return hn::BitCast(
      kI32, hn::Set(kU32, flip * (kGroup == 4 ? 0x01010101u : 0x00010001u) << 8 * first_row));
}

// For runs that are shorter than a vector.
void InterleaveShort(const RowsToInterleave& from, int32_t* to, size_t to_stride) {
  const Interleaver interleaver;
  uint8_t copies[4][kLanes] = {};
  const uint8_t* const rows[4] = {copies[0], copies[1], copies[2], copies[3]};
  for (int run = 0; run < from.runs; ++run) {
    for (int r = 0; r < kGroup; ++r) {
      CopyShort<kLanes / 2>(from.rows[r] + run * from.stride, copies[r], from.count);
    }
    const VI32 lanes = hn::BitCast(kI32, interleaver.Merge<0>(hn::Zero(kU8), rows, 0));
    StoreFirst(lanes ^ FlipLanes(from.flip, 0), kI32, to + run * to_stride, from.count);
  }
}

// With kFirstRow 2, the first two rows are the last two of the band before.
template <int kFirstRow, bool kFlips>
HWY_NOINLINE void InterleaveRuns(const RowsToInterleave& from, int32_t* to, size_t to_stride) {
  const Interleaver interleaver;
  const VI32 flip = FlipLanes(from.flip, kFirstRow);
  const size_t last = from.count - kLanes;
  const size_t stride = from.stride;
  const size_t back = from.lanes_to_previous;
  const uint8_t* rows[kGroup];
  CIRCLET_UNROLL for (int r = 0; r < kGroup; ++r) rows[r] = from.rows[r];
  const auto step = [&](size_t i) CIRCLET_INLINE_LAMBDA {
    VU8 kept = hn::Zero(kU8);
    if constexpr (kFirstRow > 0) {
      kept =
          hn::BitCast(kU8, hn::ShiftRight<16>(hn::BitCast(kU32, hn::LoadU(kI32, to - back + i))));
    }
    const VI32 lanes = hn::BitCast(kI32, interleaver.Merge<kFirstRow>(kept, rows, i));
    hn::StoreU(kFlips ? lanes ^ flip : lanes, kI32, to + i);
  };
  for (int runs = from.runs; runs > 0; --runs) {
#pragma GCC unroll 2
    for (size_t i = 0; i < last; i += kLanes) step(i);
    step(last);
    CIRCLET_UNROLL for (int r = kFirstRow; r < kGroup; ++r) Advance(rows[r], stride);
    Advance(to, to_stride);
  }
}

void Interleave(const RowsToInterleave& from, void* lanes, size_t to_stride) {
  auto* const to = static_cast<int32_t*>(lanes);
  if (from.count < kLanes) return InterleaveShort(from, to, to_stride);
#if HWY_ARCH_ARM
  if (from.count >= kVectorBytes)
    return (from.flip ? ZipRuns<true> : ZipRuns<false>)(from, to, to_stride);
#endif
  if constexpr (kGroup == 4) {
    if (from.lanes_to_previous != 0) {
      return (from.flip ? InterleaveRuns<2, true> : InterleaveRuns<2, false>)(from, to, to_stride);
    }
  }
  (from.flip ? InterleaveRuns<0, true> : InterleaveRuns<0, false>)(from, to, to_stride);
}

// One vector of channels, four sites at a time, which fill one vector of bytes. kTaps is 0 for any
// number of taps.
template <typename S, int kTaps>
HWY_NOINLINE void ConvolveSites(const DepthwisePass& pass, const ChannelScales& scales,
                                int offset) {
  const int taps = kTaps != 0 ? kTaps : pass.taps;
  const int channel = pass.first_channel + offset;
  const int count = std::min(pass.channels - offset, kLanes);
  const S scaling(scales, channel);
  const typename S::Narrow narrow(scales.range);
  const VI32 bias = hn::LoadU(kI32, pass.bias + channel);
  const int32_t* const weights =
      static_cast<const int32_t*>(pass.weights) + ptrdiff_t{channel} * taps;
  const int32_t* const tap_offsets = pass.tap_offsets;
  const int32_t* const input = static_cast<const int32_t*>(pass.input) + offset;
  uint8_t* const out = pass.output + channel;
  // The last four sites may overlap those before them.
  const DepthwiseSite* const last = pass.sites + pass.site_count - 4;
  for (const DepthwiseSite* sites = pass.sites;; sites = std::min(sites + 4, last)) {
    const int32_t* windows[4];
    CIRCLET_UNROLL for (int s = 0; s < 4; ++s) {
      windows[s] = input;
      Advance(windows[s], sites[s].input);
    }
    VI32 sums[4] = {bias, bias, bias, bias};
#pragma GCC unroll 6
    for (int tap = 0; tap < taps; ++tap) {
      const VI32 w = hn::LoadU(kI32, weights + tap * kLanes);
      CIRCLET_UNROLL for (int s = 0; s < 4; ++s) {
        sums[s] = Dot(sums[s], hn::LoadU(kI32, windows[s] + tap_offsets[tap]), w);
      }
    }
    CIRCLET_UNROLL for (VI32& sum : sums) sum = scaling.Apply(sum);
    StoreQuarters(S::Quarters(narrow, sums),
                  {out + sites[0].output, out + sites[1].output, out + sites[2].output,
                   out + sites[3].output},
                  count);
    if (sites == last) break;
  }
}

template <typename S>
struct ConvolveVector {
  static void Run(const DepthwisePass& pass, const ChannelScales& scales, int offset) {
    constexpr int kTaps3x3 = kGroup == 4 ? 3 : 6;
    (pass.taps == kTaps3x3 ? ConvolveSites<S, kTaps3x3> : ConvolveSites<S, 0>)(pass, scales,
                                                                               offset);
  }
};

void Convolve(const DepthwisePass& pass, const ChannelScales& scales) {
  if (pass.site_count < 4) {
    DepthwiseSite sites[4];
    for (int s = 0; s < 4; ++s) sites[s] = pass.sites[std::min(s, pass.site_count - 1)];
    DepthwisePass repeated = pass;
    repeated.sites = sites;
    repeated.site_count = 4;
    return Convolve(repeated, scales);
  }
  int offset = 0;
#if HWY_ARCH_ARM
  offset = pass.channels & -(2 * kLanes);
  WithScaling<ConvolveVectorPairs>(scales, pass.first_channel, pass, scales, offset);
#endif
  for (; offset < pass.channels; offset += kLanes) {
    WithScaling<ConvolveVector>(scales, pass.first_channel + offset, pass, scales, offset);
  }
}

#endif

constexpr DepthwiseKernels kKernels = {
#if !defined(CIRCLET_ISA_NEON)
    .by_dots = {Interleave, Convolve},
#endif
#if HWY_ARCH_ARM
    .direct = {CopyRuns, ConvolveDirectly},
#endif
};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(DepthwiseKernels, kKernels)
