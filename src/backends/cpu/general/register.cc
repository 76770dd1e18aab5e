#include "backends/cpu/registry.h"

namespace circlet::cpu {

void RegisterGeneralPatterns(KernelRegistry& /*registry*/) {}

void RegisterGeneralKernels(KernelRegistry& /*registry*/) {}

}  // namespace circlet::cpu
