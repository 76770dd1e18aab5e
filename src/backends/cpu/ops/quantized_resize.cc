// Quantized RESIZE_BILINEAR.

#include "ops/nn/resize.h"

#include <utility>

#include "backends/cpu/kernels/int8_pool.h"
#include "backends/cpu/kernels/integer_sum.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/quantized.h"
#include "base/memory.h"

namespace circlet::cpu {
namespace {

AlignedArray<Between> LocateAll(const BoundNode& node, int axis) {
  const ResizeBilinear& op = *node.As<ResizeBilinear>();
  const Shape& input = node.Input(0).shape;
  const Index size = node.Output().shape[axis];
  const Index stride = input.Strides()[axis];
  const auto between = [&](const auto& at) -> Between {
    return {at.lower * stride, at.upper * stride, static_cast<float>(at.fraction)};
  };
  AlignedArray<Between> places(size);
  for (Index i = 0; i < size; ++i) {
    places[i] = node.Input(0).dtype != DataType::kUint8
                    ? between(op.LocateFixed(i, input[axis], size))
                    : between(op.Locate(i, input[axis], size));
  }
  return places;
}

class ResizeStep {
 public:
  ResizeStep(const BoundNode& node, Isa isa, PlanBuilder& builder)
      : kernels_(SimdKernels<PoolKernels>(isa)),
        type_(node.Input(0).dtype),
        shape_(node.Output().shape),
        image_elements_(node.Input(0).shape.Strides()[0]),
        row_elements_(shape_[2] * shape_[3]),
        ys_(LocateAll(node, 1)),
        xs_(LocateAll(node, 2)),
        input_(builder.Read(node.Input(0))),
        output_(builder.Write(node.Output())),
        tasks_(builder, shape_[0] * shape_[1], 0.6 * static_cast<double>(row_elements_)) {
    if (type_ == DataType::kUint8) return;
    blended_ = {builder, tasks_.size(), 2 * BlendedElements() * Index{sizeof(int32_t)}};
  }

  void operator()(StepContext& context) const {
    tasks_.Run(context, [&](Interval rows, Index task) {
      if (type_ != DataType::kUint8) return RunSigned(rows, blended_.For<int32_t>(task));
      for (Index row = rows.begin; row < rows.end; ++row) {
        kernels_.resize_uint8({input_.data<uint8_t>() + row / shape_[1] * image_elements_,
                               shape_[3], ys_[row % shape_[1]], xs_.data(), shape_[2]},
                              output_.data<uint8_t>() + row * row_elements_);
      }
    });
  }

 private:
  Index BlendedElements() const {
    return RoundUp(row_elements_, integer::kSpareTotals) + integer::kSpareTotals;
  }

  // The two input rows that were last blended across serve all the output rows between them.
  void RunSigned(Interval rows, int32_t* scratch) const {
    struct Blended {
      int32_t* values;
      Index source = -1;  // The input row's first element.
    };
    const SeparableResize resize =
        type_ == DataType::kInt8 ? kernels_.resize_int8 : kernels_.resize_int16;
    const Index size = ElementSize(type_);
    const auto blend = [&](Blended& row, Index source) {
      if (std::exchange(row.source, source) == source) return;
      resize.across(input_.data() + source * size, xs_.data(), shape_[2], shape_[3], row.values);
    };
    Blended top = {scratch}, bottom = {scratch + BlendedElements()};
    for (Index row = rows.begin; row < rows.end; ++row) {
      const Between y = ys_[row % shape_[1]];
      const Index image = row / shape_[1] * image_elements_;
      if (bottom.source == image + y.first) std::swap(top, bottom);
      blend(top, image + y.first);
      if (y.second != y.first) blend(bottom, image + y.second);
      resize.down(top.values, (y.second != y.first ? bottom : top).values,
                  static_cast<int32_t>(y.weight), row_elements_,
                  output_.data() + row * row_elements_ * size);
    }
  }

  const PoolKernels& kernels_;
  DataType type_;
  Shape shape_;  // Of the output.
  Index image_elements_, row_elements_;
  AlignedArray<Between> ys_, xs_;
  Buffer input_, output_;
  Tasks tasks_;
  TaskScratch blended_;
};

}  // namespace

void BuildQuantizedResize(const BoundNode& node, Planner& planner) {
  planner.builder().AddStep(node, ResizeStep(node, planner.isa(), planner.builder()));
}

}  // namespace circlet::cpu
