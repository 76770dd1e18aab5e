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

// `held`, which is also at `from`, as the term of a multiply-add by `factor`. Arm's overwrites its
// term. A copy of a register would take the turn of a multiply-add, which a load does not. The
// operand `factor` keeps that load in its place.
HWY_INLINE VF32 ForAdding([[maybe_unused]] VF32 held, [[maybe_unused]] const float* from,
                          [[maybe_unused]] VF32 factor) {
#if HWY_ARCH_ARM_A64
  float32x4_t term;
  asm("ldr %q0, %1"
      : "=w"(term)
      : "m"(*reinterpret_cast<const float(*)[kLanes]>(from)), "w"(factor.raw));
  return VF32(term);
#else
  return held;
#endif
}

// Moves a pointer with one addition, where the compiler would precompute and spill every multiple
// of the stride. The result may lie outside the buffer as long as it is not used.
template <typename T>
HWY_INLINE void Advance(T*& pointer, ptrdiff_t elements) {
  pointer = reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + elements * sizeof(T));
  asm("" : "+r"(pointer));
}

// For a stream of weights, far enough ahead to cover the latency of memory. The processor's own
// prefetcher stops at every page.
template <uintptr_t kBytes = 2048>
HWY_INLINE void PrefetchAhead(const void* stream) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(stream) + kBytes));
}

// A whole vector, and then Advance. On Arm each is one instruction, which GCC does not find.
HWY_INLINE VF32 LoadAndAdvance(const float*& from, ptrdiff_t floats) {
#if HWY_ARCH_ARM_A64
  float32x4_t v;
  const float* at = from;
  asm("ld1 {%0.4s}, [%1], %2"
      : "=w"(v), "+r"(at)
      : "r"(floats * sizeof(float)), "Q"(*reinterpret_cast<const float(*)[kLanes]>(at)));
  from = at;
  return VF32(v);
#else
  const VF32 v = hn::LoadU(kF32, from);
  Advance(from, floats);
  return v;
#endif
}

HWY_INLINE void StoreAndAdvance(VF32 v, float*& to, ptrdiff_t floats) {
#if HWY_ARCH_ARM_A64
  float* at = to;
  asm("st1 {%2.4s}, [%0], %3"
      : "+r"(at), "=Q"(*reinterpret_cast<float(*)[kLanes]>(at))
      : "w"(v.raw), "r"(floats * sizeof(float)));
  to = at;
#else
  hn::StoreU(v, kF32, to);
  Advance(to, floats);
#endif
}

CIRCLET_SIMD_END
