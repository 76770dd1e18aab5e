#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterNnKernels(KernelRegistry& /*registry*/) {}

}  // namespace circlet::ref
