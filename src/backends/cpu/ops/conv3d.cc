// CONV_3D, as the float matrix product over the windows of a padded copy of the input.

#include "ops/nn/conv3d.h"

#include <algorithm>
#include <vector>

#include "backends/cpu/gemm/float_filter.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "base/memory.h"

namespace circlet::cpu::general {
namespace {

Index PaddedSize(const WindowAxis& axis) { return axis.pad_before + axis.input + axis.pad_after(); }

const float* PackFilter(const BoundNode& node, Isa isa, PlanBuilder& builder) {
  const auto [depth, height, width, inputs, outputs] = node.Input(1).Dims<5>();
  const f32::FloatFilter filter = {static_cast<Index>(isa),
                                   f32::FloatFilter::kInputMajor,
                                   1,
                                   inputs,
                                   outputs,
                                   depth * height,
                                   width};
  return reinterpret_cast<const float*>(
      builder.weights().Pack(filter, {&node.Input(1), node.OptionalInput(2)}).data());
}

class Conv3DStep {
 public:
  Conv3DStep(const Conv3D& op, const BoundNode& node, Isa isa, PlanBuilder& builder)
      : g_(op.Geometry(node)),
        row_floats_(PaddedSize(g_.width) * g_.input_channels),
        layer_floats_(PaddedSize(g_.height) * row_floats_),
        gemm_(isa, node.Input(1).shape.Product(0, 4), g_.output_channels),
        weights_(PackFilter(node, isa, builder)),
        range_(FloatRange(op.activation)),
        input_(builder.Read(node.Input(0))),
        output_(builder.Write(node.Output())),
        padded_(builder.Scratch(PaddedSize(g_.depth) * layer_floats_ * sizeof(float))),
        padding_(builder, PaddedSize(g_.depth) * PaddedSize(g_.height), row_floats_ / 4.0),
        rows_(builder, g_.depth.output * g_.height.output,
              0.5 * g_.width.output * gemm_.packed_floats() / gemm_.lanes()) {
    // Without dilation, the taps along a row are one segment.
    const Index row_segments = g_.width.dilation == 1 ? 1 : g_.width.size;
    for (Index z = 0; z < g_.depth.size; ++z) {
      for (Index y = 0; y < g_.height.size; ++y) {
        for (Index x = 0; x < row_segments; ++x) {
          segments_.push_back(z * g_.depth.dilation * layer_floats_ +
                              y * g_.height.dilation * row_floats_ +
                              x * g_.width.dilation * g_.input_channels);
        }
      }
    }
  }

  void operator()(StepContext& context) const {
    for (Index batch = 0; batch < g_.batches; ++batch) {
      padding_.Run(context, [&](Interval rows, Index) {
        for (Index row = rows.begin; row < rows.end; ++row) PadRow(batch, row);
      });
      rows_.Run(context, [&](Interval rows, Index) {
        for (Index row = rows.begin, count = 0; row < rows.end; row += count) {
          count = std::min(g_.height.output - row % g_.height.output, rows.end - row);
          Convolve(batch, row, count);
        }
      });
    }
  }

 private:
  void PadRow(Index batch, Index row) const {
    const Index z = row / PaddedSize(g_.height) - g_.depth.pad_before;
    const Index y = row % PaddedSize(g_.height) - g_.height.pad_before;
    float* const to = padded_.data<float>() + row * row_floats_;
    std::fill_n(to, row_floats_, 0.0f);
    if (z < 0 || z >= g_.depth.input || y < 0 || y >= g_.height.input) return;
    const Index floats = g_.width.input * g_.input_channels;
    std::copy_n(
        input_.data<float>() + ((batch * g_.depth.input + z) * g_.height.input + y) * floats,
        floats, to + g_.width.pad_before * g_.input_channels);
  }

  // The `count` output rows from `row` on lie in one layer.
  void Convolve(Index batch, Index row, Index count) const {
    const Index width = g_.width.output, step = g_.width.stride * g_.input_channels;
    const Index row_step = g_.height.stride * row_floats_;
    const Index first = row / g_.height.output * g_.depth.stride * layer_floats_ +
                        row % g_.height.output * row_step;
    gemm_.Run({.rows = count * width,
               .a = {.data = padded_.data<float>() + first,
                     .stride = step,
                     .line_rows = width,
                     .line_gap = row_step - width * step,
                     .segments = segments_.data(),
                     .segment_count = std::ssize(segments_)},
               .b = weights_ + gemm_.padded_cols(),
               .c = output_.data<float>() +
                    (batch * g_.depth.output * g_.height.output + row) * width * gemm_.cols(),
               .c_stride = gemm_.cols(),
               .bias = weights_,
               .activation = {range_.min, range_.max}});
  }

  VolumeGeometry g_;
  Index row_floats_, layer_floats_;  // Of the padded copy.
  f32::Gemm gemm_;
  const float* weights_;  // The bias, and then the panels.
  Range<float> range_;
  Buffer input_, output_, padded_;
  Tasks padding_, rows_;
  std::vector<Index> segments_;
};

Support SupportsConv3D(const BoundNode& node, Isa) {
  const VolumeGeometry g = node.As<Conv3D>()->Geometry(node);
  for (const WindowAxis& axis : {g.depth, g.height, g.width}) {
    constexpr Index kSlack = 16;
    if (std::max(PaddedSize(axis), axis.stride) > 3 * axis.input + kSlack) {
      return Support::No("the window is out of proportion to the input");
    }
  }
  const Operand* bias = node.OptionalInput(2);
  return node.Input(1).constant() && (!bias || bias->constant())
             ? Support::Yes()
             : Support::No("the weights or the bias are not constant");
}

void BuildConv3D(const Conv3D& op, const BoundNode& node, Planner& planner) {
  planner.builder().AddStep(node, Conv3DStep(op, node, planner.isa(), planner.builder()));
}

}  // namespace

void RegisterConv3D(KernelRegistry& registry) {
  registry.Add<Conv3D, BuildConv3D>(DataType::kFloat32, SupportsConv3D);
}

}  // namespace circlet::cpu::general
