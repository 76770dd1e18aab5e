// Where the greatest value first stands, or the least. NaN is passed over, unless it comes first.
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
  };
  Typed float32, int32;
  integer::ByType<Typed> quantized;
};

}  // namespace circlet::cpu::general
