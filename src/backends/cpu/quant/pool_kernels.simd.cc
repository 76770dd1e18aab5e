#include "backends/cpu/quant/pool_kernels.h"

#include <algorithm>

#include "backends/cpu/quant/intrinsics.h"

CIRCLET_SIMD_BEGIN

// Calls `step(channel, count)` for vectors that cover the channels. The last may overlap.
template <Index kStep, typename Step>
HWY_INLINE void CoverChannels(Index channels, const Step& step) {
  if (channels < kStep) return step(0, channels);
  for (Index c = 0; c < channels; c += kStep) step(std::min(c, channels - kStep), kStep);
}

template <typename Visit>
HWY_INLINE void ForEachPixel(const PixelWindows& windows, const uint8_t* first, const Visit& visit) {
  for (Index row = 0; row < windows.rows; ++row) {
    for (Index column = 0; column < windows.columns; ++column) {
      visit(first + row * windows.row_stride + column * windows.column_stride);
    }
  }
}

void Max(const PixelWindows& given, const ByteRange& range, uint8_t* out) {
  const PixelWindows windows = given;
  const VU8 flip = hn::Set(kU8, windows.is_signed ? 0x80 : 0);
  const VU8 min = hn::Set(kU8, static_cast<uint8_t>(range.min)) ^ flip;
  const VU8 max = hn::Set(kU8, static_cast<uint8_t>(range.max)) ^ flip;
  for (Index w = 0; w < windows.count; ++w, out += windows.column_stride) {
    CoverChannels<kVectorBytes>(windows.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      VU8 best = min;
      ForEachPixel(windows, windows.data + w * windows.step + c,
                   [&](const uint8_t* pixel) CIRCLET_INLINE_LAMBDA {
                     best = hn::Max(best, LoadUpTo(kU8, pixel, n) ^ flip);
                   });
      StoreUpTo(hn::Min(best, max) ^ flip, kU8, out + c, n);
    });
  }
}

HWY_INLINE VI32 SumLanes(const PixelWindows& windows, const uint8_t* first, Index count) {
  const VI32 flip = hn::Set(kI32, windows.is_signed ? 0x80 : 0);
  VI32 sum = hn::Zero(kI32);
  ForEachPixel(windows, first, [&](const uint8_t* pixel) CIRCLET_INLINE_LAMBDA {
    sum += LoadBytesAsLanes(pixel, count) ^ flip;
  });
  return sum - flip * hn::Set(kI32, static_cast<int32_t>(windows.rows * windows.columns));
}

// Stores the low byte of the first `count` lanes.
HWY_INLINE void StoreLanesAsBytes(VI32 v, uint8_t* to, Index count) {
  constexpr hn::FixedTag<uint8_t, kLanes> kQuarter;
  StoreUpTo(hn::TruncateTo(kQuarter, hn::BitCast(kU32, v)), kQuarter, to, count);
}

void Average(const PixelWindows& given, const ByteRange& range, uint8_t* out) {
  const PixelWindows windows = given;
  const Index pixels = windows.rows * windows.columns;
  const VF32 divisor = Splat(static_cast<float>(pixels));
  const VF32 half = Splat(static_cast<float>(pixels / 2));
  const VI32 min = hn::Set(kI32, range.min);
  const VI32 max = hn::Set(kI32, range.max);
  for (Index w = 0; w < windows.count; ++w, out += windows.column_stride) {
    CoverChannels<kLanes>(windows.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      const VF32 sum = hn::ConvertTo(kF32, SumLanes(windows, windows.data + w * windows.step + c, n));
      const VI32 average = TruncateToInt((sum + hn::CopySignToAbs(half, sum)) / divisor);
      StoreLanesAsBytes(hn::Min(hn::Max(average, min), max), out + c, n);
    });
  }
}

void Sum(const PixelWindows& given, int32_t* sums) {
  const PixelWindows window = given;
  CoverChannels<kLanes>(window.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
    hn::StoreU(SumLanes(window, window.data + c, n), kI32, sums + c);
  });
}

void Blend(const PixelBlend* blends, Index count, Index channels, uint8_t* out) {
  const VI32 flip = hn::Set(kI32, 0x80);
  for (Index i = 0; i < count; ++i, out += channels) {
    const PixelBlend blend = blends[i];
    CoverChannels<kLanes>(channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      // The weights add up to one, so this takes off the 128 that flipping adds to each pixel.
      VI32 sum = hn::Set(kI32, -(128 << 20));
      CIRCLET_UNROLL for (int p = 0; p < 4; ++p) {
        sum += (LoadBytesAsLanes(blend.pixels[p] + c, n) ^ flip) * hn::Set(kI32, blend.weights[p]);
      }
      const VI32 half = hn::Set(kI32, 1 << 19) + hn::BroadcastSignBit(sum);
      StoreLanesAsBytes(hn::ShiftRight<20>(sum + half), out + c, n);
    });
  }
}

constexpr PoolKernels kKernels = {.max = Max, .average = Average, .sum = Sum, .blend = Blend};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(PoolKernels, kKernels)
