#include "ops/stablehlo/reduce_window.h"
#include "backends/ref/registry.h"
#include "backends/ref/tensor/combine.h"
#include "backends/ref/tensor/indices.h"
#include "backends/ref/tensor/move.h"

namespace circlet::ref {
namespace {

// The position in `tensor` of an element of a region that begins at its origin.
int64_t PositionOf(const Shape& tensor, const Region& region, int64_t element) {
  const auto at = Coordinates(region.size, element);
  int64_t position = 0;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    position = position * tensor[axis] + at[axis] * region.step[axis];
  }
  return position;
}

void AddWindowReduction(const WindowReduction& reduction, const BoundNode& node,
                        PlanBuilder& builder) {
  const Shape& shape = node.Output().shape;
  const int64_t size = SizeOf(node.Output());
  const int64_t row_step = shape.rank() == 0 ? 1 : reduction.starts.step[shape.rank() - 1];
  const CombineRow combine = SelectCombineRow(reduction.combiner, node.Output().dtype);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer initial = builder.Read(node.Input(1));
  const Buffer padded = builder.Scratch(reduction.padded.elements() * size);
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext& context) {
    Transfer{initial.data(), padded.data(), size}.Fill(reduction.padded.elements());
    Transfer{input.data(), padded.data(), size}.Run(Insertion(reduction.padded, reduction.input));
    Transfer{initial.data(), output.data(), size}.Fill(shape.elements());
    for (int64_t tap = 0; tap < reduction.window.size.elements(); ++tap) {
      context.CheckInterrupt();
      const int64_t offset = PositionOf(reduction.padded, reduction.window, tap);
      for (int64_t i = 0; i < shape.elements(); i += shape.back()) {
        const int64_t first = offset + PositionOf(reduction.padded, reduction.starts, i);
        combine(output.data() + i * size, padded.data() + first * size, row_step, shape.back());
      }
    }
  });
}

template <typename T>
void BuildReduceWindow(const T& op, const BoundNode& node, PlanBuilder& builder) {
  AddWindowReduction(op.Resolve(node), node, builder);
}

}  // namespace

void RegisterReduceWindowKernels(KernelRegistry& registry) {
  registry.Add<StablehloReduceWindow, BuildReduceWindow<StablehloReduceWindow>>(kCombinedTypes);
  registry.Add<ReduceWindow, BuildReduceWindow<ReduceWindow>>(kCombinedTypes);
}

}  // namespace circlet::ref
