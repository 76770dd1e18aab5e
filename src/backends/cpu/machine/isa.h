// A processor's features, as bits, and the instruction sets that the cpu back end has kernels for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace circlet::cpu {

using Features = uint32_t;

struct Feature {
  enum : Features {
    kSse42 = 1 << 0,
    kAvx2 = 1 << 1,  // With FMA, F16C and BMI2.
    kAvxVnni = 1 << 2,
    kAvx512 = 1 << 3,  // F, VL, DQ and BW.
    kAvx512Vnni = 1 << 4,
    kAvx512Bf16 = 1 << 5,
    kAmxInt8 = 1 << 6,
    kAmxBf16 = 1 << 7,
    kNeon = 1 << 8,  // On 32-bit Arm, with VFPv4.
    kDotProd = 1 << 9,
    kI8mm = 1 << 10,
    kFp16 = 1 << 11,
    kAvx512Vbmi = 1 << 12,
  };
};

// Test an instruction set with Has: their order says nothing of what one implies.
enum class Isa {
  kNone,  // The back end is unavailable.
#define CIRCLET_X86_ISA(id, ...) id,
#define CIRCLET_ARM_ISA CIRCLET_X86_ISA
#include "backends/cpu/machine/instruction_sets.inc"
};

struct InstructionSet : Feature {
  std::string_view name;
  Isa vectors;  // Whose NAME.simd.cc files it shares.
  Features needed;
  Features optional;

  static const InstructionSet kAll[];  // By Isa.
};

inline constexpr InstructionSet InstructionSet::kAll[] = {
    {{}, "none", Isa::kNone, 0, 0},
#define CIRCLET_X86_ISA(id, name, vectors, highway, attribute, needed, optional) \
  {{}, name, Isa::vectors, needed, optional},
#define CIRCLET_ARM_ISA CIRCLET_X86_ISA
#include "backends/cpu/machine/instruction_sets.inc"
};

constexpr const InstructionSet& SetOf(Isa isa) {
  return InstructionSet::kAll[static_cast<size_t>(isa)];
}

// Whether every processor of this instruction set has all of `features`.
constexpr bool Has(Isa isa, Features features) { return (features & ~SetOf(isa).needed) == 0; }

// Whether this processor has all of `features`, and `isa` allows them.
bool MayUse(Isa isa, Features features);

// Whether it is of the architecture that this program was built for.
constexpr bool IsNative([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  return Has(isa, Feature::kSse42);
#elif defined(__aarch64__)
  return Has(isa, Feature::kNeon);
#elif defined(__arm__)
  return isa == Isa::kNeon;
#else
  return false;
#endif
}

// The spelling that CIRCLET_MAX_ISA takes.
constexpr std::string_view IsaName(Isa isa) { return SetOf(isa).name; }

// Those of this architecture, worst first.
const std::vector<Isa>& NativeIsas();
// Those that this processor and its operating system can run, worst first.
const std::vector<Isa>& MachineIsas();

// The best of MachineIsas() that CIRCLET_MAX_ISA allows. The variable is read on every call.
// Throws if it names no instruction set of this architecture.
Isa SelectIsa();

// The width of a vector register.
constexpr int VectorBytes(Isa isa) {
  if (Has(isa, Feature::kAvx512)) return 64;
  return Has(isa, Feature::kAvx2) ? 32 : 16;
}

constexpr int VectorRegisters(Isa isa) {
  return Has(isa, Feature::kAvx512) || (Has(isa, Feature::kNeon) && sizeof(void*) == 8) ? 32 : 16;
}

// One core's data caches, in bytes.
struct CacheSizes {
  int l1;
  int l2;
};
const CacheSizes& MachineCaches();

}  // namespace circlet::cpu
