#include "backends/cpu/fusion/chain.h"
#include "backends/cpu/fusion/matcher.h"
#include "backends/cpu/gemm/batch_matmul.h"
#include "backends/cpu/planning/registry.h"
#include "ops/math/reduction.h"
#include "ops/nn/conv.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"

namespace circlet::cpu {
namespace {

Support IsLayer(const BoundNode& node, Isa /*isa*/) {
  if (f32::DescribeLayer(node)) return Support::Yes();
  return Support::No("it has no float32 kernel for these weights, axes or window");
}

// The matcher normally claims such a node first.
void BuildLayer(const BoundNode& node, Planner& planner) {
  f32::PlanLayers({*f32::DescribeLayer(node)}, planner.isa(), planner.builder());
}

Support HasFloatOperands(const BoundNode& node, Isa /*isa*/) {
  return node.Input(1).dtype == DataType::kFloat32
             ? Support::Yes()
             : Support::No("its right operand is not float32");
}

template <typename... Ops>
void AddLayers(KernelRegistry& registry) {
  (registry.Add<Ops, BuildLayer>(DataType::kFloat32, IsLayer), ...);
  registry.AddMatcher<f32::MatchLayers, Ops...>();
}

}  // namespace

void RegisterFloatKernels(KernelRegistry& registry) {
  AddLayers<Conv2D, DepthwiseConv2D, TransposeConv, TransposeConvBias, FullyConnected, BatchMatMul,
            MaxPool2D, AveragePool2D, ResizeBilinear, Mean>(registry);
  registry.Add<BatchMatMul, f32::BuildBatchMatMul>(DataType::kFloat32, HasFloatOperands);
  registry.Add<BatchMatMulV2, f32::BuildBatchMatMul>(DataType::kFloat32, HasFloatOperands);
}

}  // namespace circlet::cpu
