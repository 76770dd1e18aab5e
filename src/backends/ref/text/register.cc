#include "backends/ref/registry.h"
#include "backends/ref/text/kernels.h"
#include "ops/tensor/moved.h"

namespace circlet::ref {

void RegisterTextKernels(KernelRegistry& registry) {
  registry.Add<SkipGram, BuildSkipGram>(DataType::kString);
  registry.Add<LshProjection, BuildLshProjection>(kPlainOrString);
}

}  // namespace circlet::ref
