#include "backends/cpu/kernels/int8_pool.h"

#include "backends/cpu/kernels/integer_lanes.h"
#include "backends/cpu/simd/exact.h"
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
      const VI32 average = TruncateToInt(exact::Over(sum + hn::CopySignToAbs(half, sum), divisor));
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

// The order of these operations is the reference's.
void ResizeUint8(const ResizedRow& given, uint8_t* out) {
  const ResizedRow row = given;
  const VF32 down[2] = {Splat(1 - row.y.weight), Splat(row.y.weight)};
  for (Index i = 0; i < row.width; ++i, out += row.channels) {
    const Between x = row.x[i];
    const VF32 across[2] = {Splat(1 - x.weight), Splat(x.weight)};
    const Index offsets[4] = {row.y.first + x.first, row.y.second + x.first, row.y.first + x.second,
                              row.y.second + x.second};
    CoverChannels<kLanes>(row.channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      VF32 sum = hn::Zero(kF32);
      CIRCLET_UNROLL for (int p = 0; p < 4; ++p) {
        const VI32 corner = LoadLanes(row.image + offsets[p] + c, n);
        sum += hn::ConvertTo(kF32, corner) * down[p % 2] * across[p / 2];
      }
      StoreLanes(TruncateToInt(sum + Splat(0.5f)), out + c, n);
    });
  }
}

// 1024 times the value that is `weight` 1024ths of the way from a to b.
HWY_INLINE VI32 Interpolate(VI32 a, VI32 b, VI32 weight) {
  return hn::ShiftLeft<10>(a) + (b - a) * weight;
}

template <typename T>
void BlendAcross(const void* from, const Between* xs, Index width, Index channels, int32_t* out) {
  const auto* row = static_cast<const T*>(from);
  for (Index i = 0; i < width; ++i, out += channels) {
    const Between x = xs[i];
    const VI32 weight = SplatInt(static_cast<int32_t>(x.weight));
    CoverChannels<kLanes>(channels, [&](Index c, Index n) CIRCLET_INLINE_LAMBDA {
      const VI32 left = LoadLanes(row + x.first + c, n), right = LoadLanes(row + x.second + c, n);
      hn::StoreU(Interpolate(left, right, weight), kI32, out + c);
    });
  }
}

// Rounds half away from zero.
template <typename T>
void BlendDown(const int32_t* top, const int32_t* bottom, int32_t fraction, Index count,
               void* out) {
  const VI32 weight = SplatInt(fraction), half = SplatInt(1 << 19), low_bits = SplatInt(1023);
  ForEachVector<kLanes>(count, [&](size_t i, size_t n) CIRCLET_INLINE_LAMBDA {
    const VI32 a = hn::LoadU(kI32, top + i), b = hn::LoadU(kI32, bottom + i);
    VI32 result;
    if constexpr (sizeof(T) == 1) {
      const VI32 sum = Interpolate(a, b, weight);
      result = hn::ShiftRight<20>(sum + half + hn::BroadcastSignBit(sum));
    } else {  // The sum has 36 bits: high * 1024 + low.
      const VI32 high = Interpolate(hn::ShiftRight<10>(a), hn::ShiftRight<10>(b), weight);
      const VI32 low = Interpolate(a & low_bits, b & low_bits, weight);
      const VI32 negative = hn::BroadcastSignBit(high + hn::ShiftRight<10>(low));
      result = hn::ShiftRight<10>(high + hn::ShiftRight<10>(low + half + negative));
    }
    StoreLanes(result, static_cast<T*>(out) + i, n);
  });
}

constexpr PoolKernels kKernels = {.max = Max,
                                  .average = Average,
                                  .sum = Sum,
                                  .resize_uint8 = ResizeUint8,
                                  .resize_int8 = {BlendAcross<int8_t>, BlendDown<int8_t>},
                                  .resize_int16 = {BlendAcross<int16_t>, BlendDown<int16_t>}};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(PoolKernels, kKernels)
