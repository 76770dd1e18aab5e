// 8-bit weights in the order that the matrix kernels read them: panels of
// DotLayout::panel_columns(), in each of which a vector holds one group of every column.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/gemm/image.h"
#include "backends/cpu/kernels/micro_kernels.h"
#include "base/memory.h"

namespace circlet::cpu {

// Where the weights of a matrix product are found. A column is `segments` runs end to end.
struct FilterSource {
  const uint8_t* data;
  ByteFormat format;
  Index columns;
  Index segments;
  Index segment_length;
  Index column_stride;
  Index element_stride = 1;
  // Whether clipping.h suits the input: nearly all of it is small, and pixels are whole groups.
  bool favors_clipping = false;
  // Whether the input is stored as int8. AMX can then read it in place.
  bool signed_input = false;
  // Whether the image is expected to fill little of an AMX tile. Any image still gives exact sums.
  bool few_pixels = false;
  // Each of the bytes is a signed number that fits this many bits: 8, 4 or 2.
  int bits = 8;
};

bool FillsFewTiles(const ImageWindow& window);

// The sizes of a packed filter, which follow from those of its source.
struct FilterShape {
  // For the fastest micro-kernel that suits the source, or for the one given.
  FilterShape(Isa isa, const FilterSource& source);
  FilterShape(const MicroKernel& kernel, const FilterSource& source);

  Index panels() const { return ShiftUp(columns, layout.panel_columns()); }
  Index padded_columns() const { return ShiftUp(columns, layout.lanes) * layout.lanes; }
  Index column_bytes() const { return column_groups * (widened ? 4 : layout.group); }
  // From one stored panel to the next.
  Index panel_bytes() const {
    const Index bytes = layout.panel_columns() * column_bytes();
    return bits == 8 ? bytes : RoundUp(bytes * bits / 8, kCompressedLine);
  }
  // What a stored field exceeds its weight by.
  int field_offset() const { return 1 << (bits - 1); }
  Index weight_bytes() const {
    return bits == 8 ? padded_columns() * column_bytes() : panels() * panel_bytes();
  }
  // Where the layout joins products, the byte after the weights is WeightPanel::has_minimum.
  uint64_t bytes() const { return weight_bytes() + (layout.joins_products ? kAlignment : 0); }

  const Int8Loops* loops;
  DotLayout layout;
  Index columns;
  Index segments;
  Index segment_groups;
  Index column_groups;
  int zero_point;  // Of the weights taken as int8.
  bool widened;    // See WeightPanel.
  int bits;        // Of a stored weight. Below 8, see kCompressedLine.
};

// Fills shape.bytes() of `packed`, and each column's sum of weights less their zero point.
void PackFilter(const FilterShape& shape, const FilterSource& source, int8_t* packed,
                int32_t* weight_sums);

}  // namespace circlet::cpu
