// Pools, reductions over axes, and functions of whole rows.

#include <algorithm>

#include "ops/indexing.h"
#include "ops/operators.h"
#include "ops/product.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

using plugin::Is;

// So that a sum of 8-bit values fits an int.
constexpr int64_t kMostTerms = 1 << 22;
// So that a row's sum of fixed-point exponentials, each at most 2^19, does.
constexpr int64_t kLongestQuantizedRow = 4095;

size_t TeamFor(int64_t terms) {
  return std::min<size_t>(std::bit_ceil<size_t>(CeilDiv(terms, 4)), 256);
}

// In pairs, for each column of a raised norm.
std::vector<float> GammasAndBetas(const Node& norm) {
  const std::span<const float> gamma = plugin::Floats(norm, "gamma");
  const std::span<const float> beta = plugin::Floats(norm, "beta");
  std::vector<float> pairs;
  for (int64_t i = 0; i < LastAxis(*norm.inputs[0]); ++i) {
    pairs.insert(pairs.end(), {gamma.empty() ? 1 : gamma[i], beta.empty() ? 0 : beta[i]});
  }
  return pairs;
}

void PlanOverAxes(const Node& node, const std::vector<int64_t>& axes, Builder& builder) {
  const Tensor& input = *node.inputs[0];
  const Tensor& output = *node.outputs[0];
  std::vector<bool> is_reduced(input.rank);
  for (const int64_t axis : axes) {
    if (input.rank > 0) is_reduced[AxisOf(input, axis)] = true;
  }
  Axes kept;
  Axes reduced;
  const Axes all = DenseAxes(plugin::Shape(input));
  for (int i = 0; i < input.rank; ++i) (is_reduced[i] ? reduced : kept).push_back(all[i]);
  const bool last_is_kept = input.rank > 0 && !is_reduced.back();
  const int lanes = last_is_kept ? LanesFor(LastAxis(input)) : 1;
  const int64_t terms = input.elements / output.elements;

  Kernel kernel(node.op, source::reduce, FewValues(input.elements));
  DefineArithmetic(kernel, node, input, lanes);
  kernel.Define(node.op, 1);
  kernel.DefineSize("OUTPUTS", output.elements);
  kernel.DefineSize("TERMS", terms);
  kernel.Define("START(i)", Offset(kernel, "i", kept));
  kernel.Define("TERM(i)", Offset(kernel, "i", reduced));
  if (Is(node, "MEAN") && !IsFloat(input)) DefineMultiplier(kernel, node);
  kernel.Share(16);
  builder.Input(kernel, "input", input);
  builder.Finish(kernel, lanes);
  const auto items = static_cast<size_t>(output.elements / lanes);
  const size_t across = last_is_kept ? std::min<size_t>(8, std::bit_ceil(items)) : 1;
  builder.Add(kernel, {items, 1, 1}, {across, std::min(TeamFor(terms), 256 / across), 1});
}

}  // namespace

void CheckPool(const Node& node, const Device& /*device*/) { CheckWindow(node); }

void PlanPool(const Node& node, Builder& builder) {
  const Tensor& input = *node.inputs[0];
  const int64_t height = plugin::Int(node, "filter_height");
  const int64_t width = plugin::Int(node, "filter_width");
  const std::span<const int64_t> pads = plugin::Ints(node, ".pads");
  if (Product(*node.outputs[0], 1, 3) == 1 && height - pads[0] >= input.shape[1] &&
      width - pads[2] >= input.shape[2]) {
    return PlanOverAxes(node, {1, 2}, builder);
  }
  const int lanes = LanesFor(input.shape[3]);
  Kernel kernel(node.op, source::window, FewValues(node.outputs[0]->elements));
  DefineArithmetic(kernel, node, input, lanes);
  DefineWindow(kernel, node, input, height, width);
  kernel.Define(node.op, 1);
  kernel.DefineSize("CHANNELS", input.shape[3]);
  kernel.Define("MULTIPLIER", 1);
  kernel.Define("RUN", 1);
  builder.Input(kernel, "input", input);
  builder.Finish(kernel, lanes);
  builder.Add(kernel, node.outputs[0]->elements / lanes);
}

void CheckReduction(const Node& node, const Device& /*device*/) {
  const Tensor& input = *node.inputs[0];
  ConstantInts(*node.inputs[1]);
  if (IsFloat(input)) return;
  Require(input.scale_count == 1 && node.outputs[0]->type == input.type,
          "the input is not quantized as the output is");
  Require(input.elements / node.outputs[0]->elements <= kMostTerms, "there are too many terms");
  plugin::Attribute(node, ".multipliers");
}

void PlanReduction(const Node& node, Builder& builder) {
  PlanOverAxes(node, ConstantInts(*node.inputs[1]), builder);
}

void CheckRows(const Node& node, const Device& /*device*/) {
  const Tensor& input = *node.inputs[0];
  Require(node.outputs[0]->type == input.type, "the output is not of the input's type");
  if (Is(node, "RMS_NORM")) Require(node.input_count == 2, "it has an offset");
  if (IsFloat(input)) return;
  Require(plugin::Has(node, ".exponentials"), "the output does not have the usual scale");
  Require(LastAxis(input) <= kLongestQuantizedRow,
          Cat("the rows are longer than ", kLongestQuantizedRow));
}

float EpsilonOf(const Node& rms_norm) {
  const float epsilon = plugin::Float(rms_norm, "epsilon");
  return epsilon == 0 ? 1e-6f : epsilon;  // As in ONE.
}

void PlanRows(const Node& node, Builder& builder) {
  if (Is(node, "RMS_NORM") && ReadersNormalize(node)) return builder.Defer();
  const Tensor& input = *node.inputs[0];
  const int64_t length = LastAxis(input);
  Kernel kernel(node.op, source::rows, FewValues(input.elements));
  DefineArithmetic(kernel, node, input, 1);
  kernel.Define(Is(node, "circlet.norm") ? "NORM" : node.op, 1);
  kernel.DefineSize("LENGTH", length);
  kernel.Define("BETA", Is(node, "SOFTMAX") ? plugin::Float(node, "beta") : 1.0f);
  kernel.Share(4);
  builder.Input(kernel, "input", input);
  if (Is(node, "RMS_NORM")) {
    kernel.Define("EPSILON", EpsilonOf(node));
    kernel.Define("GAINS", node.inputs[1]->elements);
    builder.Input(kernel, "gain", *node.inputs[1]);
  }
  if (Is(node, "circlet.norm")) {
    kernel.Define("CENTERED", plugin::Int(node, "centered"));
    kernel.Define("EPSILON", plugin::Float(node, "epsilon"));
    builder.Table(kernel, "factors", CIRCLET_FLOAT32, node, BytesOf(GammasAndBetas(node)));
  }
  if (!IsFloat(input)) {
    const std::span<const int64_t> table = plugin::Ints(node, ".exponentials");
    builder.Table(kernel, "exponentials", CIRCLET_INT32, node,
                  BytesOf(std::vector<int32_t>(table.begin(), table.end())));
  }
  builder.Finish(kernel, 1);
  builder.Add(kernel, {static_cast<size_t>(input.elements / length), 1, 1},
              {1, TeamFor(length), 1});
}

}  // namespace circlet::opencl
