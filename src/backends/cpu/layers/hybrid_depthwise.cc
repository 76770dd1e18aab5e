// A dynamic-range depthwise convolution has too few products for each input to gain from integer
// arithmetic. So the input is quantized, turned back into floats, and given to the float kernels.

#include <algorithm>

#include "backends/cpu/gemm/hybrid.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/quantizer.h"
#include "backends/cpu/layers/layer.h"
#include "backends/cpu/layers/window_stage.h"

namespace circlet::cpu::hybrid {
namespace {

AlignedArray<float> Pack(const f32::FloatStage& stage, const WeightedOperands& operands) {
  const Operand& weights = operands.weights;
  const AlignedArray<float> real(weights.elements());
  const Int8Weights stored(weights);
  for (Index i = 0; i < weights.elements(); ++i) {
    real[i] = weights.scale(i % operands.channels()) * stored.data()[i];
  }
  AlignedArray<float> packed(stage.packed_floats());
  stage.Pack(real.data(), operands.bias ? operands.bias->Values<float>().data() : nullptr,
             packed.data());
  return packed;
}

}  // namespace

void PlanDepthwise(const BoundNode& node, const WeightedOperands& operands,
                   const WindowGeometry& window, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Index channels = window.output_channels, images = window.batches;
  const Extent in = {window.height.input, window.width.input, channels};
  const Extent out = {window.height.output, window.width.output, channels};
  const Range<float> range = FloatRange(operands.activation);
  f32::FloatStagePtr stage =
      f32::MakeDepthwiseStage(planner.isa(), {in, out, window.height, window.width},
                              {.activation = {range.min, range.max}});
  const float* weights =
      builder.Packed(node, stage->traits().packing, [&] { return Pack(*stage, operands); }).data();
  const Quantizer quantizer(operands, images, planner.isa(), builder);
  const Buffer rounded = builder.Scratch(in.elements() * sizeof(float));
  const Buffer output = builder.Write(operands.output);
  const Tasks rounding(builder, in.elements(), 0.25);
  const Tasks rows(builder, out.height, stage->traits().cycles / out.height);
  const TaskScratch scratch(builder, rows.size(), stage->scratch_floats() * sizeof(float));
  AddStep(builder, "hybrid_depthwise", node, [=, stage = std::move(stage)](StepContext& context) {
    quantizer.Run(context);
    for (Index image = 0; image < images; ++image) {
      rounding.Run(context, [&](Interval mine, Index) {
        quantizer.kernels().dequantize(quantizer.bytes(image) + mine.begin, mine.size(),
                                       quantizer.zero_points()[image], quantizer.scales()[image],
                                       rounded.data<float>() + mine.begin);
      });
      rows.Run(context, [&](Interval mine, Index task) {
        stage->Compute({.input = {rounded.data<float>(), channels, in.width * channels},
                        .output = {output.data<float>() + image * out.elements(), channels,
                                   out.width * channels},
                        .weights = weights,
                        .scratch = scratch.For<float>(task),
                        .rows = mine});
      });
    }
  });
}

}  // namespace circlet::cpu::hybrid
