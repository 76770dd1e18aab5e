#include "backends/cpu/kernels/int8_gemm.h"

#include "backends/cpu/kernels/int8_gemm_fields.h"
#include "backends/cpu/kernels/int8_gemm_store.h"

#if defined(__x86_64__)
#include "backends/cpu/kernels/x86/int8_gemm.h"
#else
#include "backends/cpu/kernels/arm/int8_gemm.h"
#endif

CIRCLET_SIMD_BEGIN

void SumRows(const PatchRows& rows, int32_t factor, int32_t* terms) {
  const VI32 ones = hn::Set(kI32, 0x01010101);
  const int bytes = rows.segment_groups * 4;
  for (int row = 0; row < rows.rows; ++row) {
    VI32 sum = hn::Zero(kI32);
    for (int segment = 0; segment < rows.segments; ++segment) {
      const uint8_t* from = rows.data + rows.row_offsets[row] + rows.segment_offsets[segment];
      for (int i = 0; i < bytes; i += kVectorBytes) {
        sum = DotAcross(sum, LoadLanesUpTo(from + i, (bytes - i) / 4), ones);
      }
    }
    const auto total = static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(kI32, sum)));
    terms[row] = static_cast<int32_t>(total * static_cast<uint32_t>(factor));
  }
}

constexpr GemmKernels kKernels = {.expand = Expand,
#if !defined(CIRCLET_ISA_NEON)
                                  .multiply_fields = MultiplyFields,
#endif
                                  .sum_rows = SumRows,
                                  .store_bytes = StoreBytes,
                                  .store_floats = StoreFloats};
constexpr Int8MicroKernels kList = {kMicroKernels};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(GemmKernels, kKernels)
CIRCLET_EXPORT_KERNELS(Int8MicroKernels, kList)
