// Loops that combine whole pixels of a quantized image. All but `resize` are for 8 bits.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/index.h"
#include "backends/cpu/integer/by_type.h"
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

// A place between two rows or pixels: their offsets in elements, and the weight of the second. For
// signed types that is a whole number of 1024ths.
struct Between {
  Index first;
  Index second;
  float weight;
};

// One output row of a bilinear resize.
struct ResizedRow {
  const void* image;
  Index channels;
  Between y;
  const Between* x;
  Index width;
};

struct PoolKernels {
  // These write `windows.channels` values for each window, column_stride apart.
  using Pool = void (*)(const PixelWindows& windows, const ByteRange& range, uint8_t* out);
  Pool max;
  Pool average;  // Of at most kMaxAveragedPixels.
  // The sums of one window's stored values, padded to whole vectors.
  void (*sum)(const PixelWindows& window, int32_t* sums);
  integer::ByType<void (*)(const ResizedRow& row, void* out)> resize;
};

// Up to here a float quotient is never rounded up to the next whole number.
inline constexpr Index kMaxAveragedPixels = 1 << 15;

}  // namespace circlet::cpu
