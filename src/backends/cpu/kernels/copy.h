// The inner loops of data movement. Copier (copier.h) drives them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::general {

// Distances are in bytes.
struct CopyLoop {
  Index count = 1;
  Index source = 0;
  Index target = 0;
};

// Two nested loops over items of `size` bytes. Source and target do not overlap.
struct Plane {
  Index size = 0;
  CopyLoop rows;
  CopyLoop cols;
};

struct CopyKernels {
  void (*copy)(const Plane& plane, const std::byte* source, std::byte* target);
  // Copies items of `size` bytes, of which the i-th is number `picks[i]` of the source.
  void (*pick)(const std::byte* source, const int32_t* picks, CopyLoop loop, Index size,
               std::byte* target);
};

}  // namespace circlet::cpu::general
