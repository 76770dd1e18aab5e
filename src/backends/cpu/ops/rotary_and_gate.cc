#include "backends/cpu/kernels/transformer.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/transformer.h"
#include "ops/nn/matmul.h"
#include "ops/sequence/attention.h"

namespace circlet::cpu {
namespace {

// Each of `rows` holds `heads` heads, which turn by the angles that start at angles_of(row).
template <typename AnglesOf>
void AddRotation(const BoundNode& node, Planner& planner, const Operand& cosines_table,
                 const Operand& sines_table, const Rotation& shape, Index heads,
                 AnglesOf angles_of) {
  PlanBuilder& builder = planner.builder();
  const auto rotate = SimdKernels<TransformerKernels>(planner.isa()).rotate;
  const Index width = heads * shape.depth;
  const Buffer input = builder.Read(node.Input(0));
  const Buffer cosines = builder.Read(cosines_table);
  const Buffer sines = builder.Read(sines_table);
  const Buffer output = builder.Write(node.Output());
  if (input != cosines && input != sines) builder.AllowInPlace(output, input);
  const Tasks tasks(builder, node.Output().elements() / width, 0.3 * static_cast<double>(width));
  AddStep(builder, "rotary", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index) {
      Rotation rotation = shape;
      for (Index row = rows.begin; row < rows.end; ++row) {
        const Index angles = angles_of(row);
        rotation.cosines = cosines.data<float>() + angles;
        rotation.sines = sines.data<float>() + angles;
        rotate(rotation, input.data<float>() + row * width, heads,
               output.data<float>() + row * width);
      }
    });
  });
}

void BuildRotary(const Rotary& op, const BoundNode& node, Planner& planner) {
  const Shape& shape = node.Input(0).shape;
  const Index tokens = node.Input(1).shape[0], pairs = node.Input(1).shape[1];
  AddRotation(node, planner, node.Input(1), node.Input(2), {op.interleaved, shape.back(), pairs, 0},
              shape[shape.rank() - 2], [=](Index row) { return row % tokens * pairs; });
}

Support PairsHalves(const BoundNode& node, Isa) {
  return node.As<Rope>()->mode == Rope::Mode::kGptNeox && node.Input(1).shape == node.Input(2).shape
             ? Support::Yes()
             : Support::No("it pairs neighbours, or its tables differ in shape");
}

void BuildRope(const BoundNode& node, Planner& planner) {
  const Index depth = node.Input(0).shape.back();
  // Each row is a matrix of its own, to be broadcast as matrices are.
  const Shape rows = node.Input(0).shape.Inserting(node.Input(0).rank(), 1);
  const Shape table = node.Input(1).shape.Inserting(node.Input(1).rank(), 1);
  AddRotation(node, planner, node.Input(2), node.Input(1), {false, depth, depth / 2, depth / 2}, 1,
              [=](Index row) { return BroadcastMatrixIndex(table, rows, row) * depth; });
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
  registry.Add<Rope, BuildRope>(DataType::kFloat32, PairsHalves);
  registry.Add<GatedProduct, BuildGatedProduct>(DataType::kFloat32);
}

}  // namespace circlet::cpu
