// A row's even and odd samples are transformed together, as the parts of half as many complex ones.

#include "backends/cpu/kernels/fourier.h"

#include <algorithm>

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

using general::RealFourier;

#if HWY_HAVE_FLOAT64
constexpr Index kRows = kLanes / 2;
constexpr hn::FixedTag<double, kRows> kF64;
using VF64 = hn::Vec<decltype(kF64)>;
HWY_INLINE VF64 SplatDouble(double value) { return hn::Set(kF64, value); }
HWY_INLINE VF64 LoadDoubles(const double* from) { return hn::Load(kF64, from); }
HWY_INLINE void StoreDoubles(VF64 v, double* to) { hn::Store(v, kF64, to); }
using hn::MulAdd;
#else  // 32-bit NEON has no vectors of doubles.
constexpr Index kRows = 1;
using VF64 = double;
HWY_INLINE VF64 SplatDouble(double value) { return value; }
HWY_INLINE VF64 LoadDoubles(const double* from) { return *from; }
HWY_INLINE void StoreDoubles(VF64 v, double* to) { *to = v; }
HWY_INLINE VF64 MulAdd(VF64 a, VF64 b, VF64 c) { return a * b + c; }
#endif

struct Complex {
  VF64 real, imag;
};

HWY_INLINE Complex LoadAt(const double* values, Index i) {
  return {LoadDoubles(values + 2 * i * kRows), LoadDoubles(values + (2 * i + 1) * kRows)};
}

HWY_INLINE void StoreAt(VF64 real, VF64 imag, double* values, Index i) {
  StoreDoubles(real, values + 2 * i * kRows);
  StoreDoubles(imag, values + (2 * i + 1) * kRows);
}

HWY_INLINE Complex Turn(const Complex& z, std::complex<double> phase) {
  const VF64 cos = SplatDouble(phase.real()), sin = SplatDouble(phase.imag());
  return {MulAdd(z.imag, SplatDouble(-phase.imag()), z.real * cos),
          MulAdd(z.real, sin, z.imag * cos)};
}

HWY_INLINE void Shuffle(const RealFourier& fourier, const float* input, Index rows,
                        double* values) {
  const Index samples = std::min(fourier.width, fourier.length);
  if (samples < fourier.length || rows < kRows) std::fill_n(values, fourier.length * kRows, 0.0);
  for (Index i = 0; i < samples; ++i) {
    double* const lanes = values + (2 * Index{fourier.reversed[i >> 1]} + (i & 1)) * kRows;
    for (Index row = 0; row < rows; ++row) lanes[row] = input[row * fourier.width + i];
  }
}

void Transform(const RealFourier& given, const float* input, Index rows, double* values,
               std::complex<float>* output) {
  const RealFourier fourier = given;
  const Index count = fourier.length / 2;
  Shuffle(fourier, input, rows, values);
  for (Index half = 1, step = count; half < count; half *= 2, step /= 2) {
    for (Index first = 0; first < count; first += 2 * half) {
      for (Index k = 0; k < half; ++k) {
        const Complex a = LoadAt(values, first + k);
        const Complex b = Turn(LoadAt(values, first + k + half), fourier.phases[k * step]);
        StoreAt(a.real + b.real, a.imag + b.imag, values, first + k);
        StoreAt(a.real - b.real, a.imag - b.imag, values, first + k + half);
      }
    }
  }
  for (Index k = 0; k <= count; ++k) {
    const Complex z = LoadAt(values, k & (count - 1)), mirror = LoadAt(values, -k & (count - 1));
    const Complex odd = Turn({z.imag + mirror.imag, mirror.real - z.real}, fourier.phases[k]);
    const VF64 half = SplatDouble(0.5);
    HWY_ALIGN double bins[2 * kRows];
    StoreAt((z.real + mirror.real + odd.real) * half, (z.imag - mirror.imag + odd.imag) * half,
            bins, 0);
    for (Index row = 0; row < rows; ++row) {
      output[row * (count + 1) + k] = {static_cast<float>(bins[row]),
                                       static_cast<float>(bins[kRows + row])};
    }
  }
}

constexpr general::FourierKernels kKernels = {kRows, Transform};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(general::FourierKernels, kKernels)
