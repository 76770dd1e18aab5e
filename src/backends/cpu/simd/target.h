// Opens a file that is compiled once per instruction set:
//
//   #include "backends/cpu/kernels/scale.h"  // declares struct ScaleKernels
//   #include "backends/cpu/simd/target.h"
//
//   CIRCLET_SIMD_BEGIN
//   void Scale(const float* in, float* out, size_t count) { ... hn::Mul(...) ... }
//   constexpr ScaleKernels kKernels = {.scale = Scale};
//   CIRCLET_SIMD_END
//   CIRCLET_EXPORT_KERNELS(ScaleKernels, kKernels)
//
// Only the code between the two marks may use the target's instructions, and all of it has
// internal linkage. With -m flags instead, an AVX-512 copy of some inline library function could
// be the one that the linker keeps. So include every header before CIRCLET_SIMD_BEGIN.
// (32-bit Arm does take -m flags. The linker keeps the first copy, and kernels come after `ref`.)
//
// From a row of machine/instruction_sets.inc, the build defines CIRCLET_ISA, CIRCLET_ISA_ATTRIBUTE,
// HWY_BASELINE_TARGETS, and a macro of the set's name, such as CIRCLET_ISA_NEON_DOT.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/machine/dispatch.h"

#if !defined(CIRCLET_ISA)
#error "Only NAME.simd.cc and NAME.dot.cc files may include this header"
#elif defined(__x86_64__)
#define CIRCLET_FEATURES HWY_TARGET_STR CIRCLET_ISA_ATTRIBUTE
#elif defined(__arm__)
#define CIRCLET_FEATURES "fpu=neon-vfpv4"
#else
#define CIRCLET_FEATURES CIRCLET_ISA_ATTRIBUTE
#endif

#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#include <hwy/highway.h>

#include "backends/cpu/simd/aarch32.h"

#define CIRCLET_SIMD_BEGIN              \
  HWY_PUSH_ATTRIBUTES(CIRCLET_FEATURES) \
  namespace circlet::cpu {              \
  namespace {

#define CIRCLET_SIMD_END \
  }                      \
  }                      \
  HWY_POP_ATTRIBUTES

// Publishes `table` for SimdKernels<Table>() or DotKernels<Table>().
#define CIRCLET_EXPORT_KERNELS(Table, table)    \
  namespace circlet::cpu {                      \
  template <>                                   \
  const Table& KernelsAt<Table, kTargetIsa>() { \
    return table;                               \
  }                                             \
  }

// Follows the parameters of a lambda that uses vectors.
#define CIRCLET_INLINE_LAMBDA __attribute__((always_inline, target(CIRCLET_FEATURES)))

// Unrolls the next loop fully, so that an array of vectors that it indexes lives in registers.
#define CIRCLET_UNROLL _Pragma("GCC unroll 32")

CIRCLET_SIMD_BEGIN

namespace hn = hwy::HWY_NAMESPACE;

constexpr Isa kTargetIsa = Isa::CIRCLET_ISA;
constexpr int kVectorBytes = VectorBytes(kTargetIsa);
[[maybe_unused]] constexpr int kVectorRegisters = VectorRegisters(kTargetIsa);

// Whole vectors of 32-bit lanes.
constexpr int kLanes = kVectorBytes / 4;
[[maybe_unused]] constexpr hn::FixedTag<float, kLanes> kF32;
[[maybe_unused]] constexpr hn::FixedTag<int32_t, kLanes> kI32;
using VF32 = hn::Vec<decltype(kF32)>;
using VI32 = hn::Vec<decltype(kI32)>;

HWY_INLINE VF32 Splat(float value) { return hn::Set(kF32, value); }

CIRCLET_SIMD_END
