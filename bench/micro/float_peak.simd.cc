#include "backends/cpu/simd/target.h"
#include "peak.h"

CIRCLET_SIMD_BEGIN

double MultiplyAdd(int64_t rounds) {
  constexpr int kChains = kVectorRegisters - 4;  // More than latency times issue width.
  VF32 sums[kChains];
  CIRCLET_UNROLL
  for (int i = 0; i < kChains; ++i) sums[i] = Splat(static_cast<float>(i + rounds));
  const VF32 half = Splat(0.5f);
  for (int64_t round = 0; round < rounds; ++round) {
    CIRCLET_UNROLL
    for (VF32& sum : sums) sum = hn::MulAdd(sum, half, half);
  }
  CIRCLET_UNROLL
  for (int i = 1; i < kChains; ++i) sums[0] += sums[i];
  benchmark::DoNotOptimize(hn::GetLane(sums[0]));
  return static_cast<double>(rounds) * kChains * kLanes;
}

constexpr FloatPeakKernels kKernels = {MultiplyAdd};

CIRCLET_SIMD_END
CIRCLET_EXPORT_KERNELS(FloatPeakKernels, kKernels)
