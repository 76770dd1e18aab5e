#include "compiler/passes/layout/permutable.h"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "base/format.h"
#include "ops/tensor/join.h"
#include "ops/tensor/slice.h"

namespace circlet {
namespace {

// What an operator's parameters say about axes.
enum class Kind {
  kElementwise,
  kAlongRows,
  kPad,
  kSlice,
  kConcatenation,
  kSplit,
  kSplitV,
  kReduction
};

std::optional<Kind> KindOf(const Node& node) {
  constexpr std::pair<Kind, std::string_view> kOperators[] = {
      {Kind::kElementwise,
       " ABS ADD ADD_N CAST CEIL COS DEQUANTIZE DIV ELU EQUAL EXP FLOOR GELU GREATER GREATER_EQUAL"
       " HARD_SWISH LEAKY_RELU LESS LESS_EQUAL LOG LOGICAL_AND LOGICAL_NOT LOGICAL_OR LOGISTIC"
       " MAXIMUM MINIMUM MUL NEG NOT_EQUAL POW PRELU QUANTIZE RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1"
       " ROUND RSQRT SELECT_V2 SIGN SIN SQRT SQUARE SQUARED_DIFFERENCE SUB TANH "},
      {Kind::kAlongRows, " L2_NORMALIZATION LOG_SOFTMAX SOFTMAX "},
      {Kind::kPad, " MIRROR_PAD PAD PADV2 "},
      {Kind::kSlice, " SLICE STRIDED_SLICE "},
      {Kind::kConcatenation, " CONCATENATION "},
      {Kind::kSplit, " SPLIT "},
      {Kind::kSplitV, " SPLIT_V "},
      {Kind::kReduction, " ARG_MAX ARG_MIN MEAN REDUCE_MAX REDUCE_MIN SUM "}};
  const std::string name = Format(" {} ", node.op.name());
  for (const auto& [kind, names] : kOperators) {
    if (names.find(name) != std::string_view::npos) return kind;
  }
  return std::nullopt;
}

// The inputs in [begin, end) hold `per_axis` values for each axis, or with 0 a list of axes.
struct Parameters {
  size_t begin = 0;
  size_t end = 0;
  size_t per_axis = 0;
};

Parameters ParametersOf(Kind kind, const Node& node) {
  switch (kind) {
    case Kind::kPad:
      return {1, 2, 2};
    case Kind::kSlice:
      return {1, node.inputs.size(), 1};
    case Kind::kSplit:
      return {0, 1};
    case Kind::kSplitV:
      return {2, 3};
    case Kind::kReduction:
      return {1, 2};
    default:
      return {};
  }
}

bool AreKnown(const Subgraph& subgraph, const Node& node, const Parameters& parameters, int rank) {
  const auto is_axis = [&](int64_t axis) { return axis >= -rank && axis < rank; };
  for (size_t i = parameters.begin; i < parameters.end; ++i) {
    const auto values =
        i < node.inputs.size() ? ConstantInts(subgraph, node.inputs[i]) : std::nullopt;
    if (!values) return false;
    if (parameters.per_axis == 0 ? !std::all_of(values->begin(), values->end(), is_axis)
                                 : values->size() != parameters.per_axis * rank) {
      return false;
    }
  }
  if (const auto* slice = node.op.As<StridedSlice>())
    return (slice->ellipsis_mask | slice->new_axis_mask | slice->shrink_axis_mask) == 0;
  const auto* join = node.op.As<Concatenation>();
  return join == nullptr || is_axis(join->axis);
}

void DescribeReduction(const std::vector<int64_t>& axes, int output_rank, Permutable& permutable) {
  const int rank = permutable.rank;
  for (int axis = 0; axis < rank; ++axis) {
    if (std::none_of(axes.begin(), axes.end(),
                     [&](int64_t a) { return (a + rank) % rank == axis; }))
      permutable.kept_axes.push_back(axis);
  }
  permutable.keeps_rank = output_rank == rank;
  permutable.needs_last_axis =
      std::ssize(permutable.kept_axes) == rank - 1 && permutable.kept_axes.back() != rank - 1;
}

}  // namespace

bool Permutable::Allows(const AxisOrder& order) const {
  if (needs_last_axis && order.back() != rank - 1) return false;
  const std::vector<int64_t> places = Permuted(Inverse(order), kept_axes);
  return keeps_rank || std::is_sorted(places.begin(), places.end());
}

std::optional<Permutable> AsPermutable(const Subgraph& subgraph, const Node& node) {
  const std::optional<Kind> kind = KindOf(node);
  const size_t first = kind == Kind::kSplit ? 1 : 0;
  if (!kind || node.inputs.size() <= first || node.outputs.empty() ||
      std::count(node.inputs.begin(), node.inputs.end(), kAbsent) != 0) {
    return std::nullopt;
  }
  const auto rank_of = [&](TensorId id) { return subgraph.tensors[id].type.rank(); };
  Permutable permutable = {rank_of(kind == Kind::kReduction ? node.inputs[0] : node.outputs[0]),
                           {static_cast<int>(first)}};
  if (permutable.rank < 2 || !AreKnown(subgraph, node, ParametersOf(*kind, node), permutable.rank))
    return std::nullopt;
  if (kind == Kind::kElementwise || kind == Kind::kConcatenation) {
    permutable.data.resize(node.inputs.size());
    std::iota(permutable.data.begin(), permutable.data.end(), 0);
  }
  permutable.needs_last_axis = kind == Kind::kAlongRows;
  if (kind == Kind::kReduction)
    DescribeReduction(*ConstantInts(subgraph, node.inputs[1]), rank_of(node.outputs[0]),
                      permutable);

  const auto suits = [&](TensorId id) {
    const Tensor& tensor = subgraph.tensors[id];
    const bool broadcasts = tensor.constant() && kind == Kind::kElementwise;
    return !tensor.is_variable && !tensor.type.per_channel() &&
           kPlainTypes.Contains(tensor.type.dtype) &&
           (broadcasts ? rank_of(id) <= permutable.rank : rank_of(id) == permutable.rank);
  };
  for (const int input : permutable.data) {
    if (!suits(node.inputs[input])) return std::nullopt;
  }
  if (permutable.keeps_rank && !std::all_of(node.outputs.begin(), node.outputs.end(), suits))
    return std::nullopt;
  return permutable;
}

void PermuteParameters(Rewriter& rewriter, Node& node, const AxisOrder& order) {
  const int64_t rank = std::ssize(order);
  const AxisOrder places = Inverse(order);
  const auto [begin, end, per_axis] = ParametersOf(*KindOf(node), node);
  for (size_t input = begin; input < end; ++input) {
    const std::vector<int64_t> old = *ConstantInts(rewriter.subgraph(), node.inputs[input]);
    std::vector<int64_t> values(old.size());
    for (size_t i = 0; i < old.size(); ++i) {
      values[i] = per_axis == 0 ? places[(old[i] + rank) % rank]
                                : old[order[i / per_axis] * per_axis + i % per_axis];
    }
    const TensorType type = rewriter.TypeOf(node.inputs[input]);
    node.inputs[input] = type.dtype == DataType::kInt32
                             ? rewriter.Ints(values, type.shape)
                             : rewriter.Constant(type, std::as_bytes(std::span(values)));
  }
  if (const auto* join = node.op.As<Concatenation>()) {
    node.op =
        Concatenation{static_cast<int32_t>(places[(join->axis + rank) % rank]), join->activation};
  } else if (const auto* given = node.op.As<StridedSlice>()) {
    StridedSlice slice = *given;
    slice.begin_mask = slice.end_mask = 0;
    for (int axis = 0; axis < rank; ++axis) {
      slice.begin_mask |= (given->begin_mask >> order[axis] & 1) << axis;
      slice.end_mask |= (given->end_mask >> order[axis] & 1) << axis;
    }
    node.op = slice;
  }
}

}  // namespace circlet
