#include "ops/stablehlo/reduce_window.h"

#include <algorithm>

#include "ops/stablehlo/body.h"
#include "ops/tensor/moved.h"

namespace circlet {
namespace {

// `count` values from `lowest` up. None at all stands for that many of `neutral`.
std::vector<int64_t> PerAxis(const std::vector<int64_t>& given, size_t count, int64_t lowest,
                             int64_t neutral, std::string_view role) {
  if (given.empty()) return std::vector<int64_t>(count, neutral);
  const auto in_range = [&](int64_t value) { return value >= lowest && value <= kMaxElements; };
  Require(given.size() == count && std::all_of(given.begin(), given.end(), in_range),
          "{} {} are not {} values from {} up", role, given, count, lowest);
  return given;
}

WindowReduction ResolveWindows(const StablehloReduceWindow& op, const BoundNode& node,
                               Combiner combiner) {
  const Shape& input = MovedInput(node, 0, kCombinedTypes).shape;
  RequireFillValue(node, 1);
  const size_t rank = input.rank();
  Require(op.window_dimensions.size() == rank, "window {} does not match input {}",
          op.window_dimensions, input);
  const auto sizes = PerAxis(op.window_dimensions, rank, 1, 1, "window dimensions");
  const auto strides = PerAxis(op.window_strides, rank, 1, 1, "window strides");
  const auto spreads = PerAxis(op.base_dilations, rank, 1, 1, "base dilations");
  const auto dilations = PerAxis(op.window_dilations, rank, 1, 1, "window dilations");
  const auto padding = PerAxis(op.padding, 2 * rank, -kMaxElements, 0, "paddings");

  WindowReduction reduction{combiner, {}, {input}, {sizes}, {}};
  std::vector<int64_t> padded(rank);
  std::vector<int64_t> output(rank);
  for (size_t axis = 0; axis < rank; ++axis) {
    padded[axis] = std::max<int64_t>(
        padding[2 * axis] + Spread(input.dims()[axis], spreads[axis]) + padding[2 * axis + 1], 0);
    const int64_t room = padded[axis] - Spread(sizes[axis], dilations[axis]);
    output[axis] = room < 0 ? 0 : room / strides[axis] + 1;
    reduction.input.begin[axis] = padding[2 * axis];
    reduction.input.step[axis] = spreads[axis];
    reduction.window.step[axis] = dilations[axis];
    reduction.starts.step[axis] = strides[axis];
  }
  reduction.padded = padded;
  reduction.starts.size = output;
  return reduction;
}

Combiner CombinerOf(ReduceWindow::Function function, const BoundNode& node) {
  using Function = ReduceWindow::Function;
  RequireSupported(function != Function::kUnsupported, "reduce_function is not set");
  if (function == Function::kAll || function == Function::kAny) node.Input(0, DataType::kBool);
  if (function == Function::kAdd) return Combiner::kAdd;
  if (function == Function::kMul) return Combiner::kMultiply;
  const bool least = function == Function::kMinimum || function == Function::kAll;
  return least ? Combiner::kMinimum : Combiner::kMaximum;
}

}  // namespace

void StablehloReduceWindow::Fields(FieldList& field) {
  field("window_dimensions", window_dimensions);
  field("window_strides", window_strides);
  field("base_dilations", base_dilations);
  field("window_dilations", window_dilations);
  field("padding", padding);
  field("body_subgraph_index", body_subgraph);
}

WindowReduction StablehloReduceWindow::Resolve(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  return ResolveWindows(*this, node, CombinerOfBody(node, body_subgraph));
}

void ReduceWindow::Fields(FieldList& field) { field("reduce_function", function); }

WindowReduction ReduceWindow::Resolve(const BoundNode& node) const {
  node.RequireCounts(5, 5);
  const StablehloReduceWindow windows{.window_dimensions = node.Ints(2),
                                      .window_strides = node.Ints(3),
                                      .window_dilations = node.Ints(4)};
  return ResolveWindows(windows, node, CombinerOf(function, node));
}

}  // namespace circlet
