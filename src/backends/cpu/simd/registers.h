// Hints that keep the compiler from rearranging a hand-scheduled loop for the worse.
#pragma once

#include "backends/cpu/simd/target.h"

CIRCLET_SIMD_BEGIN

// Keeps it from loading a vector again for each of its uses.
template <typename Vector>
HWY_INLINE void KeepInRegister([[maybe_unused]] Vector& v) {
#if HWY_ARCH_X86
  asm("" : "+v"(v.raw));
#endif
}

// Moves a pointer with one addition, where the compiler would precompute and spill every multiple
// of the stride. The result may lie outside the buffer as long as it is not used.
template <typename T>
HWY_INLINE void Advance(T*& pointer, ptrdiff_t elements) {
  pointer = reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + elements * sizeof(T));
  asm("" : "+r"(pointer));
}

CIRCLET_SIMD_END
