#include "backends/cpu/gemm/packing.h"

#include "backends/cpu/machine/tasks.h"

namespace circlet::cpu::hybrid {

Int8Weights::Int8Weights(const Operand& weights) : data_(weights.Values<int8_t>().data()) {
  if (weights.dtype != DataType::kInt4) return;
  widened_ = AlignedArray<int8_t>(weights.elements());
  for (Index i = 0; i < weights.elements(); ++i) widened_[i] = Int4At(weights.data.data(), i);
  data_ = widened_.data();
}

AlignedArray<float> ChannelScalesOf(const WeightedOperands& operands, Index columns) {
  AlignedArray<float> scales(columns + kAlignment);
  const Index channels = operands.channels();
  for (Index i = 0; i < columns; ++i) scales[i] = operands.weights.scale(i % channels);
  return scales;
}

Grid::Grid(const PlanBuilder& builder, Index rows, Index row_pixels, Index panels, double cycles)
    : rows_(rows), panels_(panels) {
  constexpr Index kLeastPixels = 32;  // For which reading all the weights is worth while.
  const Index tasks = Tasks(builder, rows * panels, cycles * row_pixels).size();
  const auto suits = [&](Index parts) {
    return tasks % parts == 0 && parts <= rows &&
           (rows * row_pixels / parts >= kLeastPixels || tasks / parts >= panels);
  };
  for (row_parts_ = tasks; row_parts_ > 1 && !suits(row_parts_);) --row_parts_;
  panel_parts_ = std::min(tasks / row_parts_, panels);
}

void Grid::Run(StepContext& context,
               FunctionRef<void(Interval rows, Interval panels, Index task)> work) const {
  context.ParallelFor(size(), [&](size_t index, int) {
    const auto task = static_cast<Index>(index);
    work(Interval{0, rows_}.Part(task / panel_parts_, row_parts_),
         Interval{0, panels_}.Part(task % panel_parts_, panel_parts_), task);
  });
}

}  // namespace circlet::cpu::hybrid
