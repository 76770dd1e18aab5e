#include "backends/ref/math/kernels.h"

namespace circlet::ref {

void RegisterMathKernels(KernelRegistry& registry) {
  RegisterBinaryKernels(registry);
  RegisterCastKernel(registry);
  RegisterComparisonKernels(registry);
  RegisterNormalizationKernels(registry);
  RegisterQuantizeKernels(registry);
  RegisterRandomKernels(registry);
  RegisterReductionKernels(registry);
  RegisterSoftmaxKernels(registry);
  RegisterUnaryKernels(registry);
}

}  // namespace circlet::ref
