#include "backends/ref/nnapi/kernels.h"
#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterNnapiKernels(KernelRegistry& registry) {
  registry.Add<RoiAlign, BuildRoiAlign>(DataType::kFloat32);
  registry.Add<RoiPooling, BuildRoiPooling>(DataType::kFloat32);
  registry.Add<HeatmapMaxKeypoint, BuildHeatmapMaxKeypoint>(DataType::kFloat32);
  registry.Add<BoxTransform, BuildBoxTransform>(DataType::kFloat32);
  registry.Add<BoxWithNmsLimit, BuildBoxWithNmsLimit>(DataType::kFloat32);
  registry.Add<GenerateProposals, BuildGenerateProposals>(DataType::kFloat32);
  registry.Add<BatchedDetection, BuildBatchedDetection>(DataType::kFloat32);
}

}  // namespace circlet::ref
