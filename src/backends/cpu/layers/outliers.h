// Winograd's transforms mix all the inputs of a tile, so a NaN, an infinity or a huge value would
// reach outputs whose window does not hold it. Such tiles are convolved directly. The transform's
// own rough sums clear nearly every tile; this is the closer look at the others.
#pragma once

#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// False for NaN and for infinity.
inline bool WithinEnergyRatio(float total, float window) {
  return total / kMostEnergyRatio <= window && total < Activation::kInfinity;
}

// Of scratch memory, for so many outputs.
Index OutlierFloats(const Geometry& geometry, Index rows, Index columns);

// Whether a window of these outputs is too small beside `total`, or beside the inputs under its
// whole column of outputs. The outputs may reach beyond the image. The stride down it is 1.
bool HasOutlier(const PixelKernels& kernels, const Geometry& geometry, const FloatImage& input,
                Interval rows, Interval columns, float total, float* scratch);

}  // namespace circlet::cpu::f32
