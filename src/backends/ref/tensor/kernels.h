#pragma once

#include "backends/ref/registry.h"

namespace circlet::ref {

// One for each file of this folder.
void RegisterEinsumKernels(KernelRegistry& registry);
void RegisterGatherKernels(KernelRegistry& registry);
void RegisterGenerateKernels(KernelRegistry& registry);
void RegisterJoinKernels(KernelRegistry& registry);
void RegisterMatrixKernels(KernelRegistry& registry);
void RegisterPadKernels(KernelRegistry& registry);
void RegisterRearrangeKernels(KernelRegistry& registry);
void RegisterReshapeKernels(KernelRegistry& registry);
void RegisterScatterKernels(KernelRegistry& registry);
void RegisterSearchKernels(KernelRegistry& registry);
void RegisterSegmentKernels(KernelRegistry& registry);

}  // namespace circlet::ref
