// What the words of a float image hold, and so which kernels compute on it.
//
// An image of float16 is handled as one of floats with half the channels: each 32-bit word is a
// pair of neighbouring channels. Strides, rings, copies and the split among threads then serve
// both.
#pragma once

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu::f32 {

// Whether any processor of this build's architecture computes on float16.
inline constexpr bool kArchitectureHasHalves = IsNative(Isa::kNeonDot);

struct Arithmetic {
  template <typename Table>
  const Table& Kernels() const {
    const Table& table = SimdKernels<Table>(isa);
    return kArchitectureHasHalves && halves ? *table.halves : table;
  }

  Isa isa;
  bool halves = false;  // Needs Feature::kFp16.
};

// Rounds `count` floats to pairs. `words` may be `floats`.
inline void NarrowToHalves(Isa isa, const float* floats, Index count, float* words) {
  Arithmetic{isa, true}.Kernels<PixelKernels>().narrow(
      {.pixels = 1, .channels = count, .input = floats, .output = words});
}

}  // namespace circlet::cpu::f32
