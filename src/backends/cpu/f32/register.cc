#include "backends/cpu/registry.h"

namespace circlet::cpu {

void RegisterFloatKernels(KernelRegistry& /*registry*/) {}

}  // namespace circlet::cpu
