#include "backends/cpu/registry.h"

namespace circlet::cpu {

void RegisterQuantizedKernels(KernelRegistry& /*registry*/) {}

}  // namespace circlet::cpu
