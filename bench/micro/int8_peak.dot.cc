#include "int8_peak.h"
#include "backends/cpu/kernels/x86/int8_gemm_amx.h"
#include "backends/cpu/simd/registers.h"

#if HWY_ARCH_ARM
#include "backends/cpu/kernels/arm/instructions.h"
#endif

CIRCLET_SIMD_BEGIN

#if defined(CIRCLET_ISA_AMX)

double MultiplyAdd(int64_t rounds) {
  const int64_t squares = rounds / 8;
  ConfigureTiles();
  for (int64_t i = 0; i < squares; ++i) {
    DotTiles<false, 0, 4, 6>();
    DotTiles<false, 1, 4, 7>();
    DotTiles<false, 2, 5, 6>();
    DotTiles<false, 3, 5, 7>();
  }
  ReleaseTiles();
  return 4.0 * static_cast<double>(squares) * kTileRows * kTileGroups * kVectorBytes;
}

#elif HWY_ARCH_ARM

// The instructions of the GEMM's tiles.
double MultiplyAdd(int64_t rounds) {
  constexpr int kSums = kVectorRegisters * 3 / 8;
  const int32x4_t operand = vdupq_n_s32(0x01020304);
  int32x4_t sums[kSums] = {};
  for (int64_t i = 0; i < rounds; ++i) {
#if defined(CIRCLET_ISA_NEON)
    int32x4_t pairs[kSums];
    CIRCLET_UNROLL for (int32x4_t& pair : pairs) pair = Smull(operand, operand, operand);
    CIRCLET_UNROLL for (int32x4_t& pair : pairs) pair = Smlal2(pair, operand, operand);
    CIRCLET_UNROLL for (int s = 0; s < kSums; ++s) sums[s] = Sadalp(sums[s], pairs[s], pairs[s]);
#elif defined(CIRCLET_ISA_NEON_DOT)
    CIRCLET_UNROLL for (int32x4_t& sum : sums) sum = Sdot(sum, operand, operand);
#else
    CIRCLET_UNROLL for (int32x4_t& sum : sums) sum = Smmla(sum, operand, operand);
#endif
  }
  return static_cast<double>(rounds) * kSums * (Has(kTargetIsa, Feature::kI8mm) ? 32 : 16);
}

#else

double MultiplyAdd(int64_t rounds) {
  constexpr int kSums = 12;  // More than latency times throughput.
  VI32 sums[kSums];
  VI32 operand = hn::Set(kI32, 0x01020304);
  CIRCLET_UNROLL for (VI32& sum : sums) sum = operand;
  for (int64_t i = 0; i < rounds; ++i) {
    CIRCLET_UNROLL for (VI32& sum : sums) {
      // Otherwise the compiler would multiply once and add twelve times.
      KeepInRegister(operand);
      sum = Dot(sum, operand, operand);
    }
  }
  CIRCLET_UNROLL for (VI32& sum : sums) benchmark::DoNotOptimize(hn::GetLane(sum));
  return static_cast<double>(rounds) * kSums * kLanes * kGroup;
}

#endif

constexpr Int8PeakKernels kKernels = {.multiply_add = MultiplyAdd};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(Int8PeakKernels, kKernels)
