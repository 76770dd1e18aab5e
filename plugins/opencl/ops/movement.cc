#include <algorithm>

#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

using plugin::Is;

// Each is an argument of the kernel that joins them.
constexpr size_t kMostJoinedAtOnce = 16;

void AddCopy(const Node& node, const Walk& source, const Walk& target, Builder& builder) {
  const int lanes = source.Run() >= 4 && target.Run() >= 4 ? 4 : 1;
  int64_t count = 1;
  for (const Axis& axis : source.axes) count *= axis.size;
  if (count == target.tensor.elements && target.IsDense() &&
      builder.ReadThrough(target.tensor, source))
    return;
  Kernel kernel(node.op, source::copy, FewValues(count));
  kernel.Define("LANES", lanes);
  for (const auto& [macro, walk] : {std::pair("SOURCE(i)", source), {"TARGET(i)", target}}) {
    const std::string start = kernel.Size(walk.start);
    kernel.Define(macro, start, " + ", Offset(kernel, "i", walk.axes));
  }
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

// The operands of GATHER or EMBEDDING_LOOKUP.
struct Lookup {
  explicit Lookup(const Node& node)
      : table(*node.inputs[Is(node, "GATHER") ? 0 : 1]),
        indices(*node.inputs[Is(node, "GATHER") ? 1 : 0]),
        axis(Is(node, "GATHER") ? AxisOf(table, plugin::Int(node, "axis")) : 0) {}

  const Tensor& table;
  const Tensor& indices;
  int axis;
};

// What PAD and PADV2 put around the input, as an expression.
std::string Filler(const Node& node) {
  const Tensor* value = plugin::OptionalInput(node, 2);
  if (value == nullptr) return Cat(IsFloat(*node.outputs[0]) ? 0 : ZeroPoint(*node.outputs[0]));
  Require(value->data != nullptr, "the padding value is not a constant");
  if (IsFloat(*value)) return Cat(*static_cast<const float*>(value->data));
  return value->type == CIRCLET_INT8 ? Cat(*static_cast<const int8_t*>(value->data))
                                     : Cat(*static_cast<const uint8_t*>(value->data));
}

// Whether a convolution's window can treat the zeros as its own padding.
bool ReaderPads(const Node& pad) {
  const Node* reader = plugin::SoleConsumer(*pad.outputs[0]);
  if (!Is(pad, "PAD") || reader == nullptr || reader->inputs[0] != pad.outputs[0]) return false;
  if (!Is(*reader, "CONV_2D") && !Is(*reader, "DEPTHWISE_CONV_2D")) return false;
  const std::vector<int64_t> amounts = ConstantInts(*pad.inputs[1]);
  return amounts[0] + amounts[1] + amounts[6] + amounts[7] == 0 &&
         Product(*reader->inputs[1], 1, 3) > 1;
}

}  // namespace

Margins MarginsOf(const Node* pad) {
  if (pad == nullptr) return {};
  const std::vector<int64_t> amounts = ConstantInts(*pad->inputs[1]);
  return {amounts[2], amounts[3], amounts[4], amounts[5]};
}

void PlanView(const Node& node, Builder& builder) {
  if (!builder.IsReadThrough(*node.inputs[0])) return builder.AddView();
  AddCopy(node, Whole(*node.inputs[0]), Whole(*node.outputs[0]), builder);
}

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
  const Tensor& output = *node.outputs[0];
  const auto for_each_piece = [&](const auto& visit) {
    ForEachPiece(output, plugin::Int(node, "axis"), plugin::Inputs(node), visit);
  };
  if (node.input_count > kMostJoinedAtOnce) {
    return for_each_piece([&](const Tensor& piece, const Walk& places) {
      AddCopy(node, Whole(piece), places, builder);
    });
  }
  Kernel kernel(node.op, source::join, FewValues(output.elements));
  int lanes = LanesFor(LastAxis(output));
  std::string pieces;
  int count = 0;
  for_each_piece([&](const Tensor& piece, const Walk& places) {
    const std::string name = Cat("piece", count++);
    const std::string start = kernel.Size(places.start);
    pieces += Cat("PIECE(", name, ", ", start, ", ", kernel.Size(places.axes[1].size), ") ");
    if (places.Run() < 4) lanes = 1;
    builder.Input(kernel, name, piece);
  });
  kernel.Define("LANES", lanes);
  kernel.Define("VALUE", ValueType(output.type, lanes));
  kernel.Define("PIECES", pieces);
  kernel.DefineSize("ROW", Product(output, AxisOf(output, plugin::Int(node, "axis")), output.rank));
  builder.Finish(kernel, lanes);
  builder.Add(kernel, output.elements / lanes);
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
  if (ReaderPads(node) && !builder.IsReadThrough(input)) return builder.Defer();
  const Tensor& output = *node.outputs[0];
  const std::vector<int64_t> amounts = ConstantInts(*node.inputs[1]);
  const bool mirrors = Is(node, "MIRROR_PAD");
  const int lanes = LastAxis(input) == LastAxis(output) ? LanesFor(LastAxis(input)) : 1;
  const Axes from = DenseAxes(plugin::Shape(input));
  const Axes to = DenseAxes(plugin::Shape(output));
  Kernel kernel(node.op, source::pad, FewValues(output.elements));
  std::string axes;
  for (int i = 0; i < input.rank; ++i) {
    axes += "AXIS(";
    for (const int64_t size : {to[i].size, to[i].stride, amounts[2 * i], from[i].size})
      axes += kernel.Size(size) + ", ";
    axes += kernel.Size(from[i].stride) + ") ";
  }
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
  const Lookup lookup(node);
  Require(!Is(node, "GATHER") || plugin::Int(node, "batch_dims") == 0, "it has batch dimensions");
  Require(IsMoved(lookup.indices) || lookup.indices.type == CIRCLET_INT64,
          "the indices are of an unusual type");
  if (lookup.table.type == node.outputs[0]->type)
    return Require(IsMoved(lookup.table), "the table is of an unusual type");
  Require(IsFloat(*node.outputs[0]) && lookup.axis == 0 && LastAxis(lookup.table) % 8 == 0,
          "it decodes something other than rows of a multiple of 8 values");
  CheckMatrix(lookup.table);
}

void PlanGather(const Node& node, Builder& builder) {
  const auto [input, indices, axis] = Lookup(node);
  const int64_t run = Product(input, axis + 1, input.rank);
  const int lanes = axis + 1 < input.rank ? LanesFor(LastAxis(input)) : 1;
  Kernel kernel(node.op, source::gather);
  kernel.Define("LANES", lanes);
  kernel.Define("RUN", run);
  kernel.DefineArgument("CHOICES", input.shape[axis]);
  kernel.DefineArgument("INDICES", indices.elements);
  if (input.type == node.outputs[0]->type) {
    builder.Input(kernel, "input", input);
  } else {
    BindMatrix({node, input}, kernel, builder);
  }
  builder.Input(kernel, "indices", indices);
  builder.AllowFault(kernel, Cat("an index of ", node.op, " '", node.name, "' is out of range"));
  builder.Finish(kernel, lanes);
  builder.Add(kernel, node.outputs[0]->elements / lanes);
}

}  // namespace circlet::opencl
