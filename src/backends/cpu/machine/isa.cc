#include "backends/cpu/machine/isa.h"

#include <unistd.h>

#include <cstdlib>
#include <iterator>
#include <string>

#include "base/error.h"
#include "base/topology.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#elif defined(__aarch64__) || defined(__arm__)
#include <asm/hwcap.h>
#include <sys/auxv.h>
#endif

namespace circlet::cpu {
namespace {

[[maybe_unused]] constexpr Features If(bool present, Features feature) {
  return present ? feature : 0;
}

#if defined(__x86_64__)

struct CpuidLeaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

CpuidLeaf Cpuid(unsigned leaf, unsigned subleaf) {
  CpuidLeaf out;
  __get_cpuid_count(leaf, subleaf, &out.eax, &out.ebx, &out.ecx, &out.edx);
  return out;
}

// Linux faults on the first tile instruction of a process that has not asked for the tile state.
bool AcquireTiles() {
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int kTileData = 18;               // XFEATURE_XTILEDATA
  return syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

// __builtin_cpu_supports also checks that the system saves the registers. It lacks some names in
// clang 14, so those bits are read directly.
Features Detect() {
  constexpr unsigned kAmxBf16Bit = 1u << 22, kAmxTileBit = 1u << 24, kAmxInt8Bit = 1u << 25;
  const unsigned amx = Cpuid(7, 0).edx, extensions = Cpuid(7, 1).eax;
  const bool tiles = (amx & kAmxTileBit) != 0 && AcquireTiles();
  return If(__builtin_cpu_supports("sse4.2"), Feature::kSse42) |
         If(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2") && (Cpuid(1, 0).ecx & bit_F16C) != 0,
            Feature::kAvx2) |
         If((extensions & bit_AVXVNNI) != 0, Feature::kAvxVnni) |
         If(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw"),
            Feature::kAvx512) |
         If(__builtin_cpu_supports("avx512vnni"), Feature::kAvx512Vnni) |
         If(__builtin_cpu_supports("avx512vbmi"), Feature::kAvx512Vbmi) |
         If((extensions & bit_AVX512BF16) != 0, Feature::kAvx512Bf16) |
         If(tiles && (amx & kAmxInt8Bit) != 0, Feature::kAmxInt8) |
         If(tiles && (amx & kAmxBf16Bit) != 0, Feature::kAmxBf16);
}

#elif defined(__aarch64__)

Features Detect() {
  const unsigned long first = getauxval(AT_HWCAP), second = getauxval(AT_HWCAP2);
  return Feature::kNeon | If((first & HWCAP_ASIMDDP) != 0, Feature::kDotProd) |
         If((first & HWCAP_ASIMDHP) != 0, Feature::kFp16) |
         If((second & HWCAP2_I8MM) != 0, Feature::kI8mm);
}

#elif defined(__arm__)

Features Detect() {
  constexpr unsigned long kNeeded = HWCAP_NEON | HWCAP_VFPv4;
  return If((getauxval(AT_HWCAP) & kNeeded) == kNeeded, Feature::kNeon);
}

#else

Features Detect() { return 0; }

#endif

Features MachineFeatures() {
  static const Features kFeatures = Detect();
  return kFeatures;
}

std::vector<Isa> NativeIsasWithin(Features features) {
  std::vector<Isa> found;
  for (size_t i = 0; i < std::size(InstructionSet::kAll); ++i) {
    const auto isa = static_cast<Isa>(i);
    if (IsNative(isa) && (SetOf(isa).needed & ~features) == 0) found.push_back(isa);
  }
  return found;
}

Isa ParseCap(std::string_view name) {
  std::string known(IsaName(Isa::kNone));
  if (name == known) return Isa::kNone;
  for (const Isa isa : NativeIsas()) {
    if (IsaName(isa) == name) return isa;
    known.append(", ").append(IsaName(isa));
  }
  Fail(ErrorCode::kInvalidArgument, "CIRCLET_MAX_ISA is '{}'; expected one of {}", name, known);
}

// The C library knows the caches only on x86, and some Arm systems do not describe them at all.
int CacheBytes(int level, int typical) {
  long bytes = sysconf(level == 1 ? _SC_LEVEL1_DCACHE_SIZE : _SC_LEVEL2_CACHE_SIZE);
  if (bytes > 0) return static_cast<int>(bytes);
  const std::vector<int> cores = FastCores(AllowedCores());
  bytes = cores.empty() ? 0 : CacheBytesPerCore(cores.back(), level);
  return bytes > 0 ? static_cast<int>(bytes) : typical;
}

}  // namespace

bool MayUse(Isa isa, Features features) {
  return (features & ~(MachineFeatures() & (SetOf(isa).needed | SetOf(isa).optional))) == 0;
}

const std::vector<Isa>& NativeIsas() {
  static const std::vector<Isa> kIsas = NativeIsasWithin(~Features{0});
  return kIsas;
}

const std::vector<Isa>& MachineIsas() {
  static const std::vector<Isa> kIsas = NativeIsasWithin(MachineFeatures());
  return kIsas;
}

Isa SelectIsa() {
  const char* name = std::getenv("CIRCLET_MAX_ISA");
  const bool capped = name != nullptr && *name != '\0';
  const Isa cap = capped ? ParseCap(name) : Isa::kNone;
  Isa best = Isa::kNone;
  for (const Isa isa : MachineIsas()) {
    if (!capped || isa <= cap) best = isa;
  }
  return best;
}

const CacheSizes& MachineCaches() {
  static const CacheSizes kSizes = {CacheBytes(1, 32 << 10), CacheBytes(2, 512 << 10)};
  return kSizes;
}

}  // namespace circlet::cpu
