#pragma once

#include "backends/ref/registry.h"

namespace circlet::ref {

// One for each file of kernels in this folder.
void RegisterBinaryKernels(KernelRegistry& registry);
void RegisterCastKernel(KernelRegistry& registry);
void RegisterComparisonKernels(KernelRegistry& registry);
void RegisterNormalizationKernels(KernelRegistry& registry);
void RegisterQuantizeKernels(KernelRegistry& registry);
void RegisterRandomKernels(KernelRegistry& registry);
void RegisterReductionKernels(KernelRegistry& registry);
void RegisterSoftmaxKernels(KernelRegistry& registry);
void RegisterUnaryKernels(KernelRegistry& registry);

}  // namespace circlet::ref
