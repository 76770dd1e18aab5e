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
HWY_INLINE void ForEachPixel(const PixelWindows& windows, const uint8_t* first,
                             const Visit& visit) {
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
  const VF32 half = Splat(static_cast<float>(pixels >> 1));
  const VI32 min = hn::Set(kI32, range.min);
  const VI32 max = hn::Set(kI32, range.max);
  for (Index w = 0; w < windows.count; ++w, out += windows.column_stride) {
    CoverChannels<kLanes>(windows.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      const VF32 sum =
          hn::ConvertTo(kF32, SumLanes(windows, windows.data + w * windows.step + c, n));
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

// Stores `blend(corners)` for each vector of each pixel. The corners come column by column.
template <typename Blend>
void Resize(const ResizedRow& given, uint8_t* out) {
  const ResizedRow row = given;
  for (Index i = 0; i < row.width; ++i, out += row.channels) {
    const Between x = row.x[i];
    const Blend blend(row.y.weight, x.weight);
    const Index offsets[4] = {row.y.first + x.first, row.y.second + x.first, row.y.first + x.second,
                              row.y.second + x.second};
    CoverChannels<kLanes>(row.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      VI32 corners[4];
      CIRCLET_UNROLL for (int p = 0; p < 4; ++p) {
        corners[p] = LoadBytesAsLanes(row.image + offsets[p] + c, n);
      }
      StoreLanesAsBytes(blend(corners), out + c, n);
    });
  }
}

class FixedBlend {
 public:
  HWY_INLINE FixedBlend(float y, float x)
      : rows_(Weights(y)),
        left_(hn::Set(kI32, 1024 - static_cast<int32_t>(x))),
        right_(hn::Set(kI32, static_cast<int32_t>(x))) {}

  // Rounds half away from zero.
  HWY_INLINE VI32 operator()(const VI32* corners) const {
    const VI32 sum =
        Column(corners[0], corners[1]) * left_ + Column(corners[2], corners[3]) * right_;
    return hn::ShiftRight<20>(sum + hn::Set(kI32, 1 << 19) + hn::BroadcastSignBit(sum));
  }

 private:
  static HWY_INLINE VI16 Weights(float second) {
    return Pair(1024 - static_cast<int32_t>(second), static_cast<int32_t>(second));
  }
  HWY_INLINE VI32 Column(VI32 top, VI32 bottom) const {
    const VI32 high_bytes = hn::ShiftLeft<8>(top) | hn::ShiftLeft<24>(bottom);
    return MultiplyPairs(hn::ShiftRight<8>(hn::BitCast(kI16, high_bytes)), rows_);
  }

  VI16 rows_;
  VI32 left_, right_;
};

// The order of these operations is the reference's.
class FloatBlend {
 public:
  HWY_INLINE FloatBlend(float y, float x)
      : y_{Splat(1 - y), Splat(y)}, x_{Splat(1 - x), Splat(x)} {}

  HWY_INLINE VI32 operator()(const VI32* corners) const {
    VF32 sum = hn::Zero(kF32);
    CIRCLET_UNROLL for (int p = 0; p < 4; ++p) {
      sum += hn::ConvertTo(kF32, corners[p]) * y_[p % 2] * x_[p / 2];
    }
    return TruncateToInt(sum + Splat(0.5f));
  }

 private:
  VF32 y_[2], x_[2];
};

constexpr PoolKernels kKernels = {.max = Max,
                                  .average = Average,
                                  .sum = Sum,
                                  .resize_int8 = Resize<FixedBlend>,
                                  .resize_uint8 = Resize<FloatBlend>};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(PoolKernels, kKernels)
