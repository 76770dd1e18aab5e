#include "backends/cpu/quant/pool_kernels.h"

#include "backends/cpu/integer/lanes.h"
#include "backends/cpu/simd/loops.h"

CIRCLET_SIMD_BEGIN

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
template <typename T, typename Blend>
void Resize(const ResizedRow& given, void* to) {
  const ResizedRow row = given;
  const auto* image = static_cast<const T*>(row.image);
  auto* out = static_cast<T*>(to);
  for (Index i = 0; i < row.width; ++i, out += row.channels) {
    const Between x = row.x[i];
    const Blend blend(row.y.weight, x.weight);
    const Index offsets[4] = {row.y.first + x.first, row.y.second + x.first, row.y.first + x.second,
                              row.y.second + x.second};
    CoverChannels<kLanes>(row.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      VI32 corners[4];
      CIRCLET_UNROLL for (int p = 0; p < 4; ++p) corners[p] = LoadLanes(image + offsets[p] + c, n);
      StoreLanes(blend(corners), out + c, n);
    });
  }
}

// Weighs in 1024ths, and rounds half away from zero.
template <typename T>
class FixedBlend {
 public:
  HWY_INLINE FixedBlend(float y, float x)
      : rows_(Pair(1024 - static_cast<int32_t>(y), static_cast<int32_t>(y))),
        left_(SplatInt(1024 - static_cast<int32_t>(x))),
        right_(SplatInt(static_cast<int32_t>(x))) {}

  HWY_INLINE VI32 operator()(const VI32* corners) const {
    const VI32 left = Column(corners[0], corners[1]), right = Column(corners[2], corners[3]);
    const VI32 half = SplatInt(1 << 19);
    if constexpr (sizeof(T) == 1) {
      const VI32 sum = Row(left, right);
      return hn::ShiftRight<20>(sum + half + hn::BroadcastSignBit(sum));
    } else {  // The sum has 36 bits: high * 1024 + low.
      const VI32 high = Row(hn::ShiftRight<10>(left), hn::ShiftRight<10>(right));
      const VI32 low = Row(left & SplatInt(1023), right & SplatInt(1023));
      const VI32 negative = hn::BroadcastSignBit(high + hn::ShiftRight<10>(low));
      return hn::ShiftRight<10>(high + hn::ShiftRight<10>(low + half + negative));
    }
  }

 private:
  HWY_INLINE VI32 Column(VI32 top, VI32 bottom) const {
    const VI32 pairs = (top & SplatInt(0xFFFF)) | hn::ShiftLeft<16>(bottom);
    return MultiplyPairs(hn::BitCast(kI16, pairs), rows_);
  }
  HWY_INLINE VI32 Row(VI32 left, VI32 right) const { return left * left_ + right * right_; }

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

constexpr PoolKernels kKernels = {
    .max = Max,
    .average = Average,
    .sum = Sum,
    .resize = {Resize<int8_t, FixedBlend<int8_t>>, Resize<uint8_t, FloatBlend>,
               Resize<int16_t, FixedBlend<int16_t>>}};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(PoolKernels, kKernels)
