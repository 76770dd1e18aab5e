// Narrow numbers to float32, and back to 16 bits.
#pragma once

#include <cstdint>

#include "backends/cpu/kernels/by_type.h"
#include "backends/cpu/machine/index.h"

namespace circlet::cpu::general {

struct WidenKernels {
  // real = scale * (stored - zero_point)
  using Affine = void (*)(const void* stored, Index count, float scale, int32_t zero_point,
                          float* real);
  integer::ByType<Affine> affine;
  void (*from_float16)(const uint16_t* halves, Index count, float* real);
  void (*to_float16)(const float* real, Index count, uint16_t* halves);
};

}  // namespace circlet::cpu::general
