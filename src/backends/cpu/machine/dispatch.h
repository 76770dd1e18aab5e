// Finds the table of kernels that was compiled for an instruction set.
//
// A table is a plain struct of function pointers, declared in an ordinary header and filled in by
// one file that the build compiles several times (see simd/target.h):
//
//   NAME.simd.cc   once per vector width: sse4, avx2, avx512; neon
//   NAME.dot.cc    once per instruction set, for code that uses int8 dot products
#pragma once

#include <cstdlib>
#include <iterator>

#include "backends/cpu/machine/isa.h"

namespace circlet::cpu {

// Defined by CIRCLET_EXPORT_KERNELS.
template <typename Table, Isa kIsa>
const Table& KernelsAt();

// Goes through the instruction sets that `Table` was compiled for.
template <typename Table, bool kPerWidth, size_t kIndex = 0>
const Table& FindKernels([[maybe_unused]] Isa isa) {
  if constexpr (kIndex == std::size(InstructionSet::kAll)) {
    std::abort();
  } else {
    constexpr auto kIsa = static_cast<Isa>(kIndex);
    if constexpr (IsNative(kIsa) && (!kPerWidth || SetOf(kIsa).vectors == kIsa)) {
      if (isa == kIsa) return KernelsAt<Table, kIsa>();
    }
    return FindKernels<Table, kPerWidth, kIndex + 1>(isa);
  }
}

// The table of a NAME.simd.cc. `isa` is not kNone.
template <typename Table>
const Table& SimdKernels(Isa isa) {
  return FindKernels<Table, true>(SetOf(isa).vectors);
}

// The table of a NAME.dot.cc. `isa` is not kNone.
template <typename Table>
const Table& DotKernels(Isa isa) {
  return FindKernels<Table, false>(isa);
}

}  // namespace circlet::cpu
