#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterTensorKernels(KernelRegistry& /*registry*/) {}

}  // namespace circlet::ref
