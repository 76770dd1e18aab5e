#include "backends/ref/detection/kernels.h"
#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterDetectionKernels(KernelRegistry& registry) {
  registry.Add<DetectionPostProcess, BuildDetectionPostProcess>(DetectionPostProcess::kTypes);
  registry.Add<NonMaxSuppressionV4, BuildNonMaxSuppression>(DataType::kFloat32);
  registry.Add<NonMaxSuppressionV5, BuildNonMaxSuppression>(DataType::kFloat32);
}

}  // namespace circlet::ref
