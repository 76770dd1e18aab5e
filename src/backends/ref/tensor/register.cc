#include "backends/ref/tensor/kernels.h"

namespace circlet::ref {

void RegisterTensorKernels(KernelRegistry& registry) {
  RegisterEinsumKernels(registry);
  RegisterGatherKernels(registry);
  RegisterGenerateKernels(registry);
  RegisterJoinKernels(registry);
  RegisterMatrixKernels(registry);
  RegisterPadKernels(registry);
  RegisterRearrangeKernels(registry);
  RegisterReshapeKernels(registry);
  RegisterScatterKernels(registry);
  RegisterSearchKernels(registry);
  RegisterSegmentKernels(registry);
}

}  // namespace circlet::ref
