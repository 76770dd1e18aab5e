#include "backends/cpu/kernels/transformer.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/transformer.h"

namespace circlet::cpu {
namespace {

void BuildRotary(const Rotary& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const auto rotate = SimdKernels<TransformerKernels>(planner.isa()).rotate;
  const Shape& shape = node.Input(0).shape;
  const Index depth = shape.back(), heads = shape[shape.rank() - 2], width = heads * depth;
  const Index tokens = node.Input(1).shape[0], pairs = node.Input(1).shape[1];
  const Buffer input = builder.Read(node.Input(0));
  const Buffer cosines = builder.Read(node.Input(1));
  const Buffer sines = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  builder.AllowInPlace(output, input);
  const Tasks tasks(builder, shape.elements() / width, 0.3 * static_cast<double>(width));
  AddStep(builder, "rotary", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        const Index angles = row % tokens * pairs;
        rotate(op, input.data<float>() + row * width, heads, depth, cosines.data<float>() + angles,
               sines.data<float>() + angles, pairs, output.data<float>() + row * width);
      }
    });
  });
}

void BuildGatedProduct(const GatedProduct& op, const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const auto apply = SimdKernels<TransformerKernels>(planner.isa()).gate;
  const Buffer gate = builder.Read(node.Input(0));
  const Buffer up = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AllowInPlace(output, gate);
  const Tasks tasks(builder, node.Output().elements(), 1);
  AddStep(builder, "gated_product", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval part, Index) {
      apply(op, gate.data<float>() + part.begin, up.data<float>() + part.begin, part.size(),
            output.data<float>() + part.begin);
    });
  });
}

}  // namespace

void RegisterRotaryAndGate(KernelRegistry& registry) {
  registry.Add<Rotary, BuildRotary>(DataType::kFloat32);
  registry.Add<GatedProduct, BuildGatedProduct>(DataType::kFloat32);
}

}  // namespace circlet::cpu
