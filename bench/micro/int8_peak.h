#pragma once

#include "peak.h"

namespace circlet::cpu {

// As FloatPeakKernels, with the exact dot product that the 8-bit kernels use.
struct Int8PeakKernels {
  double (*multiply_add)(int64_t rounds);
};

}  // namespace circlet::cpu
