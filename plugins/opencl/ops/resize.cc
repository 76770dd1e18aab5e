#include "ops/indexing.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {

void CheckResize(const Node& node, const Device& /*device*/) {
  plugin::Attribute(node, ".samples");
}

void PlanResize(const Node& node, Builder& builder) {
  const Tensor& input = *node.inputs[0];
  const Tensor& output = *node.outputs[0];
  const bool bilinear = plugin::Is(node, "RESIZE_BILINEAR");
  Kernel kernel(node.op, source::resize, FewValues(output.elements));
  DefineArithmetic(kernel, node, input, 1);
  kernel.Define("BILINEAR", bilinear);
  kernel.Define("FIXED_POINT", input.type == CIRCLET_INT8);
  kernel.DefineSize("IN_H", input.shape[1]);
  kernel.DefineSize("IN_W", input.shape[2]);
  kernel.DefineSize("OUT_H", output.shape[1]);
  kernel.DefineSize("OUT_W", output.shape[2]);
  kernel.DefineSize("CHANNELS", output.shape[3]);
  const std::span<const int64_t> neighbors = plugin::Ints(node, ".samples");
  const std::span<const float> weights = plugin::Floats(node, ".samples");
  builder.Input(kernel, "input", input);
  builder.Table(kernel, "neighbors", CIRCLET_INT32, node,
                BytesOf(std::vector<int32_t>(neighbors.begin(), neighbors.end())));
  builder.Table(kernel, "weights", CIRCLET_FLOAT32, node,
                BytesOf(std::vector(weights.begin(), weights.end())));
  builder.Finish(kernel, 1);
  builder.Add(kernel, output.elements);
}

}  // namespace circlet::opencl
