// Loops that combine whole pixels of an 8-bit image.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "backends/cpu/index.h"
#include "backends/cpu/quant/layout.h"

namespace circlet::cpu {

// `count` rectangles of pixels, each `step` bytes after the last. Strides are in bytes.
struct PixelWindows {
  const uint8_t* data;
  bool is_signed;
  Index channels;
  Index rows;
  Index row_stride;
  Index columns;
  Index column_stride;
  Index count;
  Index step;
};

// Four pixels and their weights, which have 20 fractional bits.
struct PixelBlend {
  std::array<const uint8_t*, 4> pixels;
  std::array<int32_t, 4> weights;
};

struct PoolKernels {
  // These write `windows.channels` values for each window, column_stride apart.
  using Pool = void (*)(const PixelWindows& windows, const ByteRange& range, uint8_t* out);
  Pool max;
  Pool average;  // Of at most kMaxAveragedPixels.
  // The sums of one window's stored values, padded to whole vectors.
  void (*sum)(const PixelWindows& window, int32_t* sums);
  // For int8 pixels. Rounds half away from zero.
  void (*blend)(const PixelBlend* blends, Index count, Index channels, uint8_t* out);
};

// Up to here a float quotient is never rounded up to the next whole number.
inline constexpr Index kMaxAveragedPixels = 1 << 15;

}  // namespace circlet::cpu
