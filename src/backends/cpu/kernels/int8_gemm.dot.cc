#include "backends/cpu/kernels/int8_gemm.h"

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
        sum = Dot<4>(sum, LoadLanesUpTo(from + i, (bytes - i) / 4), ones);
      }
    }
    const auto total = static_cast<uint32_t>(hn::GetLane(hn::SumOfLanes(kI32, sum)));
    terms[row] = static_cast<int32_t>(total * static_cast<uint32_t>(factor));
  }
}

template <int kBits>
void ExpandFields(const int8_t* from, Index bytes, int8_t* to) {
  constexpr int kFields = 8 / kBits;
  constexpr Index kAhead = 2048;  // The processor's own prefetcher stops at every page.
  const VU8 mask = hn::Set(kU8, (1 << kBits) - 1), half = hn::Set(kU8, 1 << (kBits - 1));
  const auto* line = reinterpret_cast<const uint8_t*>(from);
  auto* fields = reinterpret_cast<uint8_t*>(to);
  for (Index done = 0; done < bytes; done += kFields * kCompressedLine, line += kCompressedLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(line) + kAhead));
    CIRCLET_UNROLL for (int i = 0; i < kCompressedLine; i += kVectorBytes) {
      auto packed = hn::BitCast(kU32, hn::Load(kU8, line + i));
      CIRCLET_UNROLL for (int f = 0; f < kFields; ++f, packed = hn::ShiftRight<kBits>(packed)) {
        hn::Store((hn::BitCast(kU8, packed) & mask) - half, kU8,
                  fields + done + f * kCompressedLine + i);
      }
    }
  }
}

void Expand(const int8_t* from, int bits, Index bytes, int8_t* to) {
  (bits == 4 ? ExpandFields<4> : ExpandFields<2>)(from, bytes, to);
}

constexpr GemmKernels kKernels = {
    .expand = Expand, .sum_rows = SumRows, .store_bytes = StoreBytes, .store_floats = StoreFloats};
constexpr Int8MicroKernels kList = {kMicroKernels};

CIRCLET_SIMD_END

CIRCLET_EXPORT_KERNELS(GemmKernels, kKernels)
CIRCLET_EXPORT_KERNELS(Int8MicroKernels, kList)
