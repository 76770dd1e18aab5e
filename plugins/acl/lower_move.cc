// Operators that move elements without looking at them.

#include <numeric>

#include "lowering.h"

namespace circlet::acl {
namespace {

int64_t Count(const Tensor& tensor, int64_t begin, int64_t end) {
  return std::accumulate(tensor.shape + begin, tensor.shape + end, int64_t{1}, std::multiplies());
}

int64_t Positive(int64_t axis, const Tensor& tensor) {
  return axis < 0 ? axis + tensor.rank : axis;
}

void LowerReshape(const Node& node, Lowering& acl) {
  const Tensor &input = *node.inputs[0], &output = *node.outputs[0];
  RequireSameQuantization(input, output);
  acl.Define(output, acl.In(input, DimsOf(output)), kRowMajor);
}

void LowerTranspose(const Node& node, Lowering& acl) {
  const Tensor& input = *node.inputs[0];
  const std::vector<int64_t> axes = ConstantInts(*node.inputs[1]);
  arm::PermutationVector permutation(0u);
  for (int i = 0; i < input.rank; ++i) {
    permutation.set(AclAxis(i, input.rank, kRowMajor), AclAxis(axes[i], input.rank, kRowMajor));
  }
  acl.Add<ACL(Permute)>(acl.In(input, kRowMajor), acl.Out(*node.outputs[0], kRowMajor),
                        permutation);
}

Value* Joined(Lowering& acl, const ValueList& pieces, Value* whole, size_t axis) {
  acl.Add<ACL(ConcatenateLayer)>(pieces, whole, axis);
  return whole;
}

void LowerConcatenation(const Node& node, Lowering& acl) {
  const Tensor& output = *node.outputs[0];
  Require(node.input_count > 1, "it has only one input");
  ValueList pieces;
  for (const Tensor* input : plugin::Inputs(node)) pieces.push_back(acl.In(*input));
  Joined(acl, pieces, acl.Out(output),
         AclAxis(Int(node, "axis"), output.rank, acl.LayoutOf(output)));
}

// The inputs side by side, as the columns of a matrix.
void LowerPack(const Node& node, Lowering& acl) {
  const Tensor& output = *node.outputs[0];
  Require(node.input_count > 1, "it has only one input");
  const int64_t rows = Count(output, 0, Positive(Int(node, "axis"), output));
  ValueList pieces;
  for (const Tensor* input : plugin::Inputs(node)) {
    pieces.push_back(acl.In(*input, {rows, input->elements / rows}));
  }
  Value* whole = acl.New(output, {rows, output.elements / rows}, kRowMajor);
  acl.Define(output, Joined(acl, pieces, whole, 0), kRowMajor);
}

// `region` has a beginning, a size and a step for each axis of the input.
void Extract(Lowering& acl, const Tensor& input, std::span<const int64_t> region,
             const Tensor& output) {
  RequireSameQuantization(input, output);
  Dims sizes;
  for (int axis = 0; axis < input.rank; ++axis) sizes.push_back(region[3 * axis + 1]);
  const Layout layout = sizes == DimsOf(output) ? acl.LayoutOf(input) : kRowMajor;
  Value* whole = acl.In(input, layout);
  arm::Coordinates begins, ends;
  arm::BiStrides steps;
  int32_t open_ends = 0;
  for (int axis = 0; axis < input.rank; ++axis) {
    const unsigned place = AclAxis(axis, input.rank, layout);
    if (place >= whole->info().num_dimensions()) continue;  // ACL drops outer axes of size 1.
    const int64_t begin = region[3 * axis], step = sizes[axis] > 1 ? region[3 * axis + 2] : 1;
    const int64_t end = begin + (sizes[axis] - 1) * step + (step > 0 ? 1 : -1);
    begins.set(place, begin);
    ends.set(place, end);
    steps.set(place, step);
    if (end < 0) open_ends |= 1 << place;
  }
  Value* part = acl.New(output, sizes, layout);
  acl.Add<ACL(StridedSlice)>(whole, part, begins, ends, steps, /*begin_mask=*/0, open_ends);
  acl.Define(output, part, layout);
}

void LowerSlice(const Node& node, Lowering& acl) {
  for (const Tensor* bound : plugin::Inputs(node).subspan(1)) {
    Require(bound->data, "its bounds are not constant");
  }
  Extract(acl, *node.inputs[0], Ints(node, ".region"), *node.outputs[0]);
}

void Cut(const Node& node, Lowering& acl, const Tensor& input, int64_t axis) {
  axis = Positive(axis, input);
  std::vector<int64_t> region;
  for (const int64_t size : DimsOf(input)) region.insert(region.end(), {0, size, 1});
  for (const Tensor* output : plugin::Outputs(node)) {
    region[3 * axis + 1] = output->rank == input.rank ? output->shape[axis] : 1;
    Extract(acl, input, region, *output);
    region[3 * axis] += region[3 * axis + 1];
  }
}

void LowerSplit(const Node& node, Lowering& acl) {
  Cut(node, acl, *node.inputs[1], ConstantInts(*node.inputs[0])[0]);
}

void LowerSplitV(const Node& node, Lowering& acl) {
  Cut(node, acl, *node.inputs[0], ConstantInts(*node.inputs[2])[0]);
}

void LowerUnpack(const Node& node, Lowering& acl) {
  Cut(node, acl, *node.inputs[0], Int(node, "axis"));
}

arm::PixelValue PadValue(const Node& node) {
  const Tensor& output = *node.outputs[0];
  const Tensor* given = OptionalInput(node, 2);
  Require(!given || given->data, "the value to pad with is not constant");
  if (output.type == CIRCLET_FLOAT32) return given ? *static_cast<const float*>(given->data) : 0.0f;
  if (given) return *static_cast<const uint8_t*>(given->data);
  return static_cast<uint8_t>(IsQuantized(output) ? output.zero_points[0] : 0);
}

void LowerPad(const Node& node, Lowering& acl) {
  const Tensor& input = *node.inputs[0];
  RequireSameQuantization(input, *node.outputs[0]);
  const std::vector<int64_t> amounts = ConstantInts(*node.inputs[1]);
  arm::PaddingList padding(input.rank);
  for (int axis = 0; axis < input.rank; ++axis) {
    padding[AclAxis(axis, input.rank, acl.LayoutOf(input))] = {amounts[2 * axis],
                                                               amounts[2 * axis + 1]};
  }
  while (padding.size() > 1 && padding.back() == arm::PaddingInfo()) padding.pop_back();
  acl.Add<ACL(PadLayer)>(acl.In(input), acl.Out(*node.outputs[0]), padding, PadValue(node));
}

void LowerReverse(const Node& node, Lowering& acl) {
  const Tensor& input = *node.inputs[0];
  std::vector<int32_t> axes;
  for (const int64_t axis : ConstantInts(*node.inputs[1])) {
    if (input.shape[Positive(axis, input)] == 1) continue;
    axes.push_back(AclAxis(axis, input.rank, acl.LayoutOf(input)));
  }
  if (axes.empty()) return LowerReshape(node, acl);
  acl.Add<ACL(Reverse)>(acl.In(input), acl.Out(*node.outputs[0]), acl.Literal(axes),
                        /*use_inverted_axis=*/false);
}

void Pick(Lowering& acl, const Tensor& data, const Tensor& indices, int64_t axis,
          const Tensor& output) {
  Require(indices.type == CIRCLET_INT32, "the indices are not int32");
  Require(data.type == output.type, "it converts the values");
  RequireSameQuantization(data, output);
  const int64_t outer = Count(data, 0, axis), inner = Count(data, axis + 1, data.rank);
  Value* picks = acl.In(indices, {indices.elements});
  acl.program().AddIndexCheck(picks, data.shape[axis]);  // ACL would give zeros.
  Value* result = acl.New(output, {outer, indices.elements, inner}, kRowMajor);
  acl.Add<ACL(Gather)>(acl.In(data, {outer, data.shape[axis], inner}), picks, result, /*axis=*/1);
  acl.Define(output, result, kRowMajor);
}

void LowerGather(const Node& node, Lowering& acl) {
  Require(Int(node, "batch_dims") == 0, "it has batch dimensions");
  const Tensor& data = *node.inputs[0];
  Pick(acl, data, *node.inputs[1], Positive(Int(node, "axis"), data), *node.outputs[0]);
}

void LowerEmbeddingLookup(const Node& node, Lowering& acl) {
  Pick(acl, *node.inputs[1], *node.inputs[0], 0, *node.outputs[0]);
}

}  // namespace

std::vector<Rule> MoveRules() {
  return {
      {"RESHAPE", kReals, LowerReshape},
      {"SQUEEZE", kReals, LowerReshape},
      {"EXPAND_DIMS", kReals, LowerReshape},
      {"TRANSPOSE", kReals, LowerTranspose},
      {"CONCATENATION", kReals, LowerConcatenation},
      {"PACK", kReals, LowerPack},
      {"SLICE", kReals, LowerSlice},
      {"STRIDED_SLICE", kReals, LowerSlice},
      {"SPLIT", kReals, LowerSplit},
      {"SPLIT_V", kReals, LowerSplitV},
      {"UNPACK", kReals, LowerUnpack},
      {"PAD", kReals, LowerPad},
      {"PADV2", kReals, LowerPad},
      {"REVERSE_V2", kReals, LowerReverse},
      {"GATHER", kReals, LowerGather},
      {"EMBEDDING_LOOKUP", kReals, LowerEmbeddingLookup},
  };
}

}  // namespace circlet::acl
