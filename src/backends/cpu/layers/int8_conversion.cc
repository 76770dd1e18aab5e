// QUANTIZE from float32 to 8 bits, and DEQUANTIZE back.

#include "backends/cpu/layers/int8_conversion.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/kernels/int8_pointwise.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"

namespace circlet::cpu {
namespace {

// Adds a step that calls `convert(from, to, count)` on parts of the tensor.
template <typename From, typename To, typename Convert>
void AddConversion(const BoundNode& node, PlanBuilder& builder, double element_cycles,
                   Convert convert) {
  const Buffer from = builder.Read(node.Input(0));
  const Buffer to = builder.Write(node.Output());
  const Tasks tasks(builder, node.Output().elements(), element_cycles);
  builder.AddStep(node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval part, Index) {
      convert(from.data<From>() + part.begin, to.data<To>() + part.begin, part.size());
    });
  });
}

}  // namespace

Support SupportsByteConversion(const BoundNode& node, Isa /*isa*/) {
  const Operand& bytes = Is8Bit(node.Input(0)) ? node.Input(0) : node.Output();
  return Is8Bit(bytes) && bytes.quantized() && !bytes.per_channel() &&
                 RangeOf(bytes.dtype).Clamp(bytes.zero_point()) == bytes.zero_point()
             ? Support::Yes()
             : Support::No("the quantized side is not 8 bits with one scale");
}

void BuildQuantize(const BoundNode& node, Planner& planner) {
  const auto quantize = SimdKernels<PointwiseKernels>(planner.isa()).quantize;
  const float scale = node.Output().scale();
  const ByteRange range = ByteRangeOf(node.Output().zero_point(), RangeOf(node.Output().dtype));
  AddConversion<float, uint8_t>(node, planner.builder(), 1.2,
                                [=](const float* from, uint8_t* to, size_t count) {
                                  quantize(from, scale, range, to, count);
                                });
}

void BuildDequantize(const BoundNode& node, Planner& planner) {
  const auto dequantize = SimdKernels<PointwiseKernels>(planner.isa()).dequantize;
  const float scale = node.Input(0).scale();
  const ByteFormat format = FormatOf(node.Input(0));
  AddConversion<uint8_t, float>(node, planner.builder(), 0.5,
                                [=](const uint8_t* from, float* to, size_t count) {
                                  dequantize(from, format, scale, to, count);
                                });
}

}  // namespace circlet::cpu
