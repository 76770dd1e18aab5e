#include "backends/ref/registry.h"
#include "backends/ref/stablehlo/kernels.h"

namespace circlet::ref {

void RegisterStablehloKernels(KernelRegistry& registry) {
  registry.Add<StablehloGather, BuildStablehloGather>(kPlainTypes);
  registry.Add<StablehloScatter, BuildStablehloScatter>(kCombinedTypes);
  registry.Add<StablehloReduceWindow, BuildReduceWindow<StablehloReduceWindow>>(kCombinedTypes);
  registry.Add<ReduceWindow, BuildReduceWindow<ReduceWindow>>(kCombinedTypes);
}

}  // namespace circlet::ref
