// The Fourier transform of real rows, in doubles as TFLite takes it. Each lane has a row of its
// own.
#pragma once

#include <complex>
#include <cstdint>

#include "backends/cpu/machine/index.h"

namespace circlet::cpu::general {

struct RealFourier {
  Index length;                        // A power of two, at least 2.
  Index width;                         // Of an input row, which is cropped or padded with zeros.
  const std::complex<double>* phases;  // e^(-2 pi i k / length), for k up to length / 2.
  const int32_t* reversed;             // The bit reversal of each index below length / 2.
};

struct FourierKernels {
  Index lanes;
  // Writes length / 2 + 1 bins for each of up to `lanes` rows. `scratch` is aligned, and has
  // lanes * length doubles.
  void (*transform)(const RealFourier& fourier, const float* input, Index rows, double* scratch,
                    std::complex<float>* output);
};

}  // namespace circlet::cpu::general
