// Loops that combine whole pixels of a quantized image. All but one are for 8 bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/machine/index.h"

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

// A place between two rows or pixels: their offsets in elements, and the weight of the second. For
// signed types that is a whole number of 1024ths.
struct Between {
  Index first;
  Index second;
  float weight;
};

// One output row of a bilinear resize of uint8.
struct ResizedRow {
  const uint8_t* image;
  Index channels;
  Between y;
  const Between* x;
  Index width;
};

// A bilinear resize of a signed type is exact until its one rounding, so it can take an axis at a
// time. A blended row is followed by a spare vector.
struct SeparableResize {
  void (*across)(const void* row, const Between* x, Index width, Index channels, int32_t* blended);
  void (*down)(const int32_t* top, const int32_t* bottom, int32_t weight, Index count, void* out);
};

struct PoolKernels {
  // These write `windows.channels` values for each window, column_stride apart.
  using Pool = void (*)(const PixelWindows& windows, const ByteRange& range, uint8_t* out);
  Pool max;
  Pool average;  // Of at most kMaxAveragedPixels.
  // The sums of one window's stored values, padded to whole vectors.
  void (*sum)(const PixelWindows& window, int32_t* sums);
  void (*resize_uint8)(const ResizedRow& row, uint8_t* out);
  SeparableResize resize_int8, resize_int16;
};

// Up to here a float quotient is never rounded up to the next whole number.
inline constexpr Index kMaxAveragedPixels = 1 << 15;

}  // namespace circlet::cpu
