// Finds the table of kernels that was compiled for an instruction set.
//
// A table is a plain struct of function pointers, declared in an ordinary header and filled in by
// one file that the build compiles several times (see simd/target.h):
//
//   NAME.simd.cc   once per vector width: sse4, avx2, avx512; neon
//   NAME.dot.cc    once per instruction set, for code that uses int8 dot products
#pragma once

#include <cstdlib>

#include "backends/cpu/machine/isa.h"

namespace circlet::cpu {

// Defined by CIRCLET_EXPORT_KERNELS.
template <typename Table, Isa kIsa>
const Table& KernelsAt();

// The table of a NAME.simd.cc. `isa` is not kNone.
template <typename Table>
const Table& SimdKernels([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa >= Isa::kAvx512) return KernelsAt<Table, Isa::kAvx512>();
  if (isa >= Isa::kAvx2) return KernelsAt<Table, Isa::kAvx2>();
  return KernelsAt<Table, Isa::kSse4>();
#elif defined(__aarch64__)
  return KernelsAt<Table, Isa::kNeon>();
#else
  std::abort();
#endif
}

// The table of a NAME.dot.cc. `isa` is not kNone.
template <typename Table>
const Table& DotKernels(Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::kAmx) return KernelsAt<Table, Isa::kAmx>();
  if (isa == Isa::kAvx512Vnni) return KernelsAt<Table, Isa::kAvx512Vnni>();
  if (isa == Isa::kAvxVnni) return KernelsAt<Table, Isa::kAvxVnni>();
#elif defined(__aarch64__)
  if (isa == Isa::kNeonI8mm) return KernelsAt<Table, Isa::kNeonI8mm>();
  if (isa == Isa::kNeonDot) return KernelsAt<Table, Isa::kNeonDot>();
#endif
  return SimdKernels<Table>(isa);
}

}  // namespace circlet::cpu
