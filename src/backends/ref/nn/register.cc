#include "backends/ref/nn/kernels.h"
#include "backends/ref/registry.h"

namespace circlet::ref {

void RegisterNnKernels(KernelRegistry& registry) {
  constexpr TypeSet kFloat = DataType::kFloat32;
  constexpr TypeSet kFloatOrQuantized = {kFloat, kQuantizedTypes};

  registry.Add<Conv2D, BuildConv2D>(kFloatOrQuantized);
  registry.Add<DepthwiseConv2D, BuildDepthwiseConv2D>(kFloatOrQuantized);
  registry.Add<TransposeConv, BuildTransposeConv>(kFloatOrQuantized);
  registry.Add<TransposeConvBias, BuildTransposeConvBias>(kFloatOrQuantized);
  registry.Add<Conv3D, BuildConv3D>(kFloat);
  registry.Add<Conv3DTranspose, BuildConv3DTranspose>(kFloat);

  registry.Add<FullyConnected, BuildFullyConnected>(kFloatOrQuantized);
  registry.Add<BatchMatMul, BuildBatchMatMul>(kFloatOrQuantized);
  registry.Add<BatchMatMulV2, BuildBatchMatMul>(kFloatOrQuantized);

  registry.Add<AveragePool2D, BuildAveragePool>(kFloatOrQuantized);
  registry.Add<MaxPool2D, BuildMaxPool>(kFloatOrQuantized);
  registry.Add<L2Pool2D, BuildL2Pool>(kFloat);
  registry.Add<MaxPoolWithArgmax2D, BuildMaxPoolWithArgmax>(kFloat);
  registry.Add<MaxUnpool2D, BuildMaxUnpool>(kFloat);

  registry.Add<ResizeBilinear, BuildResizeBilinear>(kFloatOrQuantized);
  registry.Add<ResizeNearestNeighbor, BuildResizeNearestNeighbor>(kPlainTypes);
}

}  // namespace circlet::ref
