#include "ops/nn/conv.h"
#include "ops/nn/conv3d.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"
#include "ops/registry.h"

namespace circlet {

void RegisterNnOps(OpRegistry& registry) {
  registry
      .Add<Conv2D, DepthwiseConv2D, TransposeConv, TransposeConvBias, Conv3D, Conv3DTranspose>();
  registry.Add<FullyConnected, BatchMatMul, BatchMatMulV2>();
  registry.Add<AveragePool2D, MaxPool2D, L2Pool2D, MaxPoolWithArgmax2D, MaxUnpool2D>();
  registry.Add<ResizeBilinear, ResizeNearestNeighbor>();
}

}  // namespace circlet
