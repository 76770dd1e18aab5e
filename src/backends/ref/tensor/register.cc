#include "backends/ref/tensor/kernels.h"

namespace circlet::ref {

void RegisterTensorKernels(KernelRegistry& registry) {
  RegisterGatherKernels(registry);
  RegisterJoinKernels(registry);
  RegisterPadKernels(registry);
  RegisterRearrangeKernels(registry);
  RegisterReshapeKernels(registry);
  RegisterScatterKernels(registry);
}

}  // namespace circlet::ref
