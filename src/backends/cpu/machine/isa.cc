#include "backends/cpu/machine/isa.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <string>

#include "base/error.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#elif defined(__aarch64__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace circlet::cpu {
namespace {

#if defined(__x86_64__)

constexpr std::array kArchitectureIsas = {Isa::kNone,   Isa::kSse4,       Isa::kAvx2, Isa::kAvxVnni,
                                          Isa::kAvx512, Isa::kAvx512Vnni, Isa::kAmx};

struct CpuidLeaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

CpuidLeaf Cpuid(unsigned leaf, unsigned subleaf) {
  CpuidLeaf out;
  __get_cpuid_count(leaf, subleaf, &out.eax, &out.ebx, &out.ecx, &out.edx);
  return out;
}

// Linux faults on the first tile instruction of a process that has not asked for the tile state.
bool AcquireAmx() {
  constexpr unsigned kTileAndInt8Bits = 3u << 24;
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;               // XFEATURE_XTILEDATA
  return (Cpuid(7, 0).edx & kTileAndInt8Bits) == kTileAndInt8Bits &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

// __builtin_cpu_supports also checks that the system saves the registers. It lacks some names in
// clang 14, so those bits are read directly.
std::vector<Isa> Detect() {
  std::vector<Isa> found;
  if (!__builtin_cpu_supports("sse4.2")) return found;
  found.push_back(Isa::kSse4);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2") || (Cpuid(1, 0).ecx & bit_F16C) == 0) {
    return found;
  }
  found.push_back(Isa::kAvx2);
  if ((Cpuid(7, 1).eax & bit_AVXVNNI) != 0) found.push_back(Isa::kAvxVnni);
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512vl") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512bw")) {
    return found;
  }
  found.push_back(Isa::kAvx512);
  if (!__builtin_cpu_supports("avx512vnni")) return found;
  found.push_back(Isa::kAvx512Vnni);
  if (AcquireAmx()) found.push_back(Isa::kAmx);
  return found;
}

#elif defined(__aarch64__)

constexpr std::array kArchitectureIsas = {Isa::kNone, Isa::kNeon, Isa::kNeonDot, Isa::kNeonI8mm};

std::vector<Isa> Detect() {
  std::vector<Isa> found = {Isa::kNeon};
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) == 0) return found;
  found.push_back(Isa::kNeonDot);
  if ((getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0) found.push_back(Isa::kNeonI8mm);
  return found;
}

#else

constexpr std::array kArchitectureIsas = {Isa::kNone};

std::vector<Isa> Detect() { return {}; }

#endif

Isa ParseCap(std::string_view name) {
  std::string known;
  for (const Isa isa : kArchitectureIsas) {
    if (IsaName(isa) == name) return isa;
    known.append(known.empty() ? "" : ", ").append(IsaName(isa));
  }
  Fail(ErrorCode::kInvalidArgument, "CIRCLET_MAX_ISA is '{}'; expected one of {}", name, known);
}

// Many Arm systems do not report their caches.
int CacheBytes(int name, int typical) {
  const long bytes = sysconf(name);
  return bytes > 0 ? static_cast<int>(bytes) : typical;
}

}  // namespace

std::string_view IsaName(Isa isa) {
  constexpr std::array<std::string_view, 10> kNames = {"none",     "sse4",       "avx2", "avxvnni",
                                                       "avx512",   "avx512vnni", "amx",  "neon",
                                                       "neon_dot", "neon_i8mm"};
  return kNames[static_cast<size_t>(isa)];
}

const std::vector<Isa>& MachineIsas() {
  static const std::vector<Isa> kIsas = Detect();
  return kIsas;
}

Isa SelectIsa() {
  const char* name = std::getenv("CIRCLET_MAX_ISA");
  const Isa cap = name != nullptr && *name != '\0' ? ParseCap(name) : kArchitectureIsas.back();
  Isa best = Isa::kNone;
  for (const Isa isa : MachineIsas()) {
    if (isa <= cap) best = isa;
  }
  return best;
}

const CacheSizes& MachineCaches() {
  static const CacheSizes kSizes = {CacheBytes(_SC_LEVEL1_DCACHE_SIZE, 32 << 10),
                                    CacheBytes(_SC_LEVEL2_CACHE_SIZE, 512 << 10)};
  return kSizes;
}

}  // namespace circlet::cpu
