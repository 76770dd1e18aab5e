#pragma once

#include "backends/ref/registry.h"

namespace circlet::ref {

// One for each file of this folder.
void RegisterGatherKernels(KernelRegistry& registry);
void RegisterJoinKernels(KernelRegistry& registry);
void RegisterPadKernels(KernelRegistry& registry);
void RegisterRearrangeKernels(KernelRegistry& registry);
void RegisterReshapeKernels(KernelRegistry& registry);
void RegisterScatterKernels(KernelRegistry& registry);

}  // namespace circlet::ref
