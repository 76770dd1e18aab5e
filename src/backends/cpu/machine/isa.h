// The instruction sets that the cpu back end has kernels for, and the choice among them.
#pragma once

#include <string_view>
#include <vector>

namespace circlet::cpu {

// Within one architecture, later is better. kAvx512 does not imply kAvxVnni.
enum class Isa {
  kNone,  // The back end is unavailable.
  kSse4,
  kAvx2,
  kAvxVnni,
  kAvx512,
  kAvx512Vnni,
  kAmx,
  kNeon,
  kNeonDot,
  kNeonI8mm,
};

// The spelling that CIRCLET_MAX_ISA takes.
std::string_view IsaName(Isa isa);

// What this processor and its operating system can run, worst first, without kNone.
const std::vector<Isa>& MachineIsas();

// The best of MachineIsas() that CIRCLET_MAX_ISA allows. The variable is read on every call.
// Throws if it names no instruction set of this architecture.
Isa SelectIsa();

// The width of a vector register.
constexpr int VectorBytes(Isa isa) {
  if (isa >= Isa::kAvx512 && isa <= Isa::kAmx) return 64;
  return isa == Isa::kAvx2 || isa == Isa::kAvxVnni ? 32 : 16;
}

// One core's data caches, in bytes.
struct CacheSizes {
  int l1;
  int l2;
};
const CacheSizes& MachineCaches();

}  // namespace circlet::cpu
