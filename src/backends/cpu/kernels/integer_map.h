// Quantized element-wise loops for a MapProgram. Beside each is the type of MapCall::constants.
#pragma once

#include <cstdint>

#include "backends/cpu/kernels/by_type.h"
#include "backends/cpu/kernels/map.h"

namespace circlet::cpu::integer {

struct Grid {
  float scale;
  int32_t zero_point;
};

struct MapKernels {
  using Kernel = general::MapKernel;

  ByType<Kernel> squared_difference;  // QuantizedSquaredDifference
  ByType<Kernel> prelu;               // QuantizedPrelu
  // The others read or write int16.
  Kernel add;                   // QuantizedAdd
  Kernel multiply;              // QuantizedMul
  ByType<Kernel> slopes_from;   // TwoSlopes, neither of them negative
  ByType<Kernel> slopes_to;     // The same
  Kernel quantize, dequantize;  // Grid
};

}  // namespace circlet::cpu::integer
