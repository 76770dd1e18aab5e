#include <algorithm>

#include "ops/indexing.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

using plugin::Is;

// One side of a copy: a tensor, and the places in it that a counter runs through.
struct Walk {
  const Tensor& tensor;
  int64_t start;
  Axes axes;

  bool MovesByFours() const {
    return !axes.empty() && axes.back().stride == 1 && axes.back().size % 4 == 0 &&
           start % 4 == 0 && std::all_of(axes.begin(), axes.end() - 1, [](const Axis& axis) {
             return axis.stride % 4 == 0;
           });
  }
};

Walk Whole(const Tensor& tensor) { return {tensor, 0, {{tensor.elements, 1}}}; }

void AddCopy(const Node& node, const Walk& source, const Walk& target, Builder& builder) {
  const int lanes = source.MovesByFours() && target.MovesByFours() ? 4 : 1;
  int64_t count = 1;
  for (const Axis& axis : source.axes) count *= axis.size;
  Kernel kernel(node.op, source::copy);
  kernel.Define("LANES", lanes);
  kernel.Define("SOURCE(i)", source.start, " + ", Offset("i", source.axes));
  kernel.Define("TARGET(i)", target.start, " + ", Offset("i", target.axes));
  builder.Input(kernel, "input", source.tensor);
  builder.Output(kernel, "output", target.tensor);
  builder.Add(kernel, count / lanes);
}

// Calls `visit(piece, its places in whole)` for pieces that lie side by side along `axis`.
template <typename Visit>
void ForEachPiece(const Tensor& whole, int64_t axis, std::span<const Tensor* const> pieces,
                  const Visit& visit) {
  const int64_t outer = Product(whole, 0, AxisOf(whole, axis));
  int64_t start = 0;
  for (const Tensor* piece : pieces) {
    const int64_t run = piece->elements / outer;
    visit(*piece, Walk{whole, start, {{outer, whole.elements / outer}, {run, 1}}});
    start += run;
  }
}

int64_t SplitAxis(const Node& node) {
  return Is(node, "UNPACK") ? plugin::Int(node, "axis")
                            : ConstantInts(*node.inputs[Is(node, "SPLIT") ? 0 : 2])[0];
}

// What PAD and PADV2 put around the input, as an expression.
std::string Filler(const Node& node) {
  const Tensor* value = plugin::OptionalInput(node, 2);
  if (value == nullptr) return Cat(IsFloat(*node.outputs[0]) ? 0 : ZeroPoint(*node.outputs[0]));
  Require(value->data != nullptr, "the padding value is not a constant");
  if (IsFloat(*value)) return Cat(*static_cast<const float*>(value->data));
  return value->type == CIRCLET_INT8 ? Cat(*static_cast<const int8_t*>(value->data))
                                     : Cat(*static_cast<const uint8_t*>(value->data));
}

}  // namespace

void PlanView(const Node& /*node*/, Builder& builder) { builder.AddView(); }

void CheckStridedCopy(const Node& node, const Device& /*device*/) {
  Require(plugin::Has(node, ".strided_copy"), "where it begins is not a constant");
}

void PlanStridedCopy(const Node& node, Builder& builder) {
  const std::span<const int64_t> loops = plugin::Ints(node, ".strided_copy");
  Walk source = {*node.inputs[0], loops[0], {}};
  Walk target = {*node.outputs[0], loops[1], {}};
  for (size_t i = 2; i < loops.size(); i += 3) {
    source.axes.push_back({loops[i], loops[i + 1]});
    target.axes.push_back({loops[i], loops[i + 2]});
  }
  AddCopy(node, source, target, builder);
}

void CheckJoin(const Node& node, const Device& /*device*/) {
  const Tensor& output = *node.outputs[0];
  for (const Tensor* input : plugin::Inputs(node)) {
    Require(input->scale_count <= 1 && input->scale_count == output.scale_count &&
                ZeroPoint(*input) == ZeroPoint(output) &&
                (output.scale_count == 0 || input->scales[0] == output.scales[0]),
            "an input is not quantized as the output is");
  }
}

void PlanJoin(const Node& node, Builder& builder) {
  ForEachPiece(*node.outputs[0], plugin::Int(node, "axis"), plugin::Inputs(node),
               [&](const Tensor& piece, const Walk& places) {
                 AddCopy(node, Whole(piece), places, builder);
               });
}

void CheckSplit(const Node& node, const Device& /*device*/) { SplitAxis(node); }

void PlanSplit(const Node& node, Builder& builder) {
  ForEachPiece(*node.inputs[Is(node, "SPLIT") ? 1 : 0], SplitAxis(node), plugin::Outputs(node),
               [&](const Tensor& piece, const Walk& places) {
                 AddCopy(node, places, Whole(piece), builder);
               });
}

void CheckPad(const Node& node, const Device& /*device*/) {
  ConstantInts(*node.inputs[1]);
  Filler(node);
}

void PlanPad(const Node& node, Builder& builder) {
  const Tensor& input = *node.inputs[0];
  const Tensor& output = *node.outputs[0];
  const std::vector<int64_t> amounts = ConstantInts(*node.inputs[1]);
  const bool mirrors = Is(node, "MIRROR_PAD");
  const int lanes = LastAxis(input) == LastAxis(output) ? LanesFor(LastAxis(input)) : 1;
  const Axes from = DenseAxes(plugin::Shape(input));
  const Axes to = DenseAxes(plugin::Shape(output));
  std::string axes;
  for (int i = 0; i < input.rank; ++i) {
    axes += Cat("AXIS(", to[i].size, ", ", to[i].stride, ", ", amounts[2 * i], ", ", from[i].size,
                ", ", from[i].stride, ") ");
  }
  Kernel kernel(node.op, source::pad);
  DefineArithmetic(kernel, node, input, lanes);
  kernel.Define("AXES", axes);
  kernel.Define("MIRRORS", mirrors);
  kernel.Define("REPEATS_EDGE", mirrors && plugin::Int(node, "mode") == 1);
  kernel.Define("FILLER", Filler(node));
  builder.Input(kernel, "input", input);
  builder.Finish(kernel, lanes);
  builder.Add(kernel, output.elements / lanes);
}

void CheckGather(const Node& node, const Device& /*device*/) {
  Require(plugin::Int(node, "batch_dims") == 0, "it has batch dimensions");
  Require(node.outputs[0]->type == node.inputs[0]->type, "the output is not of the input's type");
}

void PlanGather(const Node& node, Builder& builder) {
  const Tensor& input = *node.inputs[0];
  const int axis = AxisOf(input, plugin::Int(node, "axis"));
  const int64_t run = Product(input, axis + 1, input.rank);
  const int lanes = axis + 1 < input.rank ? LanesFor(LastAxis(input)) : 1;
  Kernel kernel(node.op, source::gather);
  kernel.Define("LANES", lanes);
  kernel.Define("RUN", run);
  kernel.Define("CHOICES", input.shape[axis]);
  kernel.Define("INDICES", node.inputs[1]->elements);
  builder.Input(kernel, "input", input);
  builder.Input(kernel, "indices", *node.inputs[1]);
  builder.AllowFault(kernel, Cat("an index of GATHER '", node.name, "' is out of range"));
  builder.Finish(kernel, lanes);
  builder.Add(kernel, node.outputs[0]->elements / lanes);
}

}  // namespace circlet::opencl
