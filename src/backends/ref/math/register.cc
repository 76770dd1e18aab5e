#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterMathKernels(KernelRegistry& /*registry*/) {}

}  // namespace circlet::ref
