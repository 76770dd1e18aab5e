// Where the greatest value first stands, or the least. The first NaN counts as both.
#pragma once

#include <cstdint>

#include "backends/cpu/kernels/by_type.h"
#include "backends/cpu/machine/index.h"

namespace circlet::cpu::general {

struct ArgKernels {
  struct Typed {
    // For a dense row that is at least a vector long.
    int32_t (*in_row)(const void* data, Index length, bool least);
    // For each of `cols` columns. Rows are `stride` elements apart.
    void (*in_columns)(const void* data, Index rows, Index stride, Index cols, bool least,
                       int32_t* places);
    // The first element in [from, to) that is above the one at `limit`, or `to`.
    Index (*next_above)(const void* data, Index from, Index to, const void* limit);
    // The greatest of the first `cols` elements of each row.
    void (*row_maxima)(const void* data, Index rows, Index stride, Index cols, float* maxima);
  };
  Typed float32, int32;
  integer::ByType<Typed> quantized;

  const Typed& operator[](DataType type) const {
    if (type == DataType::kFloat32) return float32;
    return type == DataType::kInt32 ? int32 : quantized[type];
  }
};

}  // namespace circlet::cpu::general
