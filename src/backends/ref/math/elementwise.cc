#include "backends/ref/math/elementwise.h"

namespace circlet::ref {

void AllowOverwriting(const BoundNode& node, int index, Buffer input, Buffer output,
                      PlanBuilder& builder) {
  const Operand& from = node.Input(index);
  const Operand& to = node.Output();
  if (from.elements() == to.elements() && ElementSize(from.dtype) == ElementSize(to.dtype)) {
    builder.AllowInPlace(output, input);
  }
}

void AddUnaryStep(const BoundNode& node, PlanBuilder& builder, UnaryLoop loop) {
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  AllowOverwriting(node, 0, input, output, builder);
  builder.AddStep(node, [input, output, count = node.Output().elements(), loop = std::move(loop)](
                            StepContext&) { loop(input.data(), output.data(), count); });
}

void AddBinaryStep(const BoundNode& node, PlanBuilder& builder, BinaryLoop loop) {
  const Buffer a = builder.Read(node.Input(0));
  const Buffer b = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  AllowOverwriting(node, 0, a, output, builder);
  AllowOverwriting(node, 1, b, output, builder);
  const BroadcastWalk walk(node.Output().shape, {node.Input(0).shape, node.Input(1).shape});
  builder.AddStep(node, [a, b, output, walk, loop = std::move(loop)](StepContext&) {
    walk.ForEachRow([&](BroadcastWalk::Row row) { loop(a.data(), b.data(), output.data(), row); });
  });
}

}  // namespace circlet::ref
