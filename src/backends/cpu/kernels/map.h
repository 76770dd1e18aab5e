// Element-wise loops over dense arrays. MapProgram (map_program.h) chains them.
#pragma once

#include <array>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::general {

// The output may be an input whose elements have its size.
struct MapCall {
  std::array<const void*, 3> inputs{};
  void* output = nullptr;
  Index count = 0;
  std::array<float, 2> parameters{};
  const void* constants = nullptr;  // Of a type that the kernel states.
};

using MapKernel = void (*)(const MapCall& call);

// On float32, except where the name says otherwise.
struct MapKernels {
  MapKernel add, subtract, multiply, divide, squared_difference, maximum, minimum, prelu;
  MapKernel abs, negate, square, cube, sign, floor, ceil, round, sqrt, rsqrt;
  MapKernel exp, log, erf, elu, logistic, tanh, hard_swish, gelu, gelu_tanh, sin, cos;
  // (x + the second parameter) ^ the first, which is finite and not 0. A negative base gives NaN.
  MapKernel power;
  MapKernel clamp;       // Between the two parameters.
  MapKernel leaky_relu;  // The first parameter is the slope.
  MapKernel equal, not_equal, less, less_equal, greater, greater_equal;  // To bool.
  MapKernel select;  // By the bool in input 0, between any elements of four bytes.
  MapKernel from_uint8, from_int32;
};

}  // namespace circlet::cpu::general
