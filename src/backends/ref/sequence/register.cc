#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterSequenceKernels(KernelRegistry& /*registry*/) {}

}  // namespace circlet::ref
