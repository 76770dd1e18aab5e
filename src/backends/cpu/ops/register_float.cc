#include "backends/cpu/fusion/matcher.h"
#include "backends/cpu/gemm/batch_matmul.h"
#include "backends/cpu/layers/layer.h"
#include "backends/cpu/planning/registry.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"

namespace circlet::cpu {
namespace {

Support IsLayer(const BoundNode& node, Isa /*isa*/) {
  if (DescribeLayer(node)) return Support::Yes();
  return Support::No("it has no float32 kernel for these weights, axes or window");
}

Support HasFloatOperands(const BoundNode& node, Isa /*isa*/) {
  return node.Input(1).dtype == DataType::kFloat32
             ? Support::Yes()
             : Support::No("its right operand is not float32");
}

template <typename... Ops>
void AddLayers(KernelRegistry& registry) {
  (registry.Add<Ops, BuildLayer>(DataType::kFloat32, IsLayer), ...);
  registry.AddMatcher<MatchLayers, Ops...>();
}

}  // namespace

void RegisterFloatKernels(KernelRegistry& registry) {
  AddLayers<Conv2D, DepthwiseConv2D, TransposeConv, TransposeConvBias, FullyConnected, BatchMatMul,
            MaxPool2D, AveragePool2D, ResizeBilinear, ResizeNearestNeighbor, Mean>(registry);
  registry.Add<BatchMatMul, f32::BuildBatchMatMul>(DataType::kFloat32, HasFloatOperands);
  registry.Add<BatchMatMulV2, f32::BuildBatchMatMul>(DataType::kFloat32, HasFloatOperands);
}

}  // namespace circlet::cpu
