#include "compiler/passes/integer_limits.h"

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "ops/fixed_point.h"
#include "ops/packed.h"

namespace circlet {
namespace {

// clang-format off
constexpr std::string_view kMovers[] = {
    "BATCH_TO_SPACE_ND", "BROADCAST_TO", "BroadcastTo", "DEPTH_TO_SPACE", "DILATE",
    "DYNAMIC_UPDATE_SLICE", "EMBEDDING_LOOKUP", "EXPAND_DIMS", "FILL", "GATHER", "GATHER_ND",
    "MATRIX_DIAG", "MATRIX_SET_DIAG", "MAXIMUM", "MAX_POOL_2D", "MINIMUM", "MIRROR_PAD", "ONE_HOT",
    "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN", "RESHAPE", "RESIZE_NEAREST_NEIGHBOR",
    "REVERSE_SEQUENCE", "REVERSE_V2", "SELECT", "SELECT_V2", "SLICE", "SPACE_TO_BATCH_ND",
    "SPACE_TO_DEPTH", "SPARSE_TO_DENSE", "SPLIT", "SPLIT_V", "SQUEEZE", "STABLEHLO_GATHER",
    "STABLEHLO_MAXIMUM", "STABLEHLO_MINIMUM", "STABLEHLO_PAD", "STRIDED_SLICE", "TILE", "TOPK_V2",
    "TRANSPOSE", "UNIQUE", "UNPACK"};
constexpr std::string_view kJoiners[] = {"CONCATENATION", "PACK"};  // They rescale their pieces.
constexpr std::string_view kAveragers[] = {"AVERAGE_POOL_2D", "RESIZE_BILINEAR"};
// Their kernels take stored values for plain integers.
constexpr std::string_view kUnscaled[] = {
    "FLOOR_DIV", "FLOOR_MOD", "SCATTER_ND", "SEGMENT_SUM", "STABLEHLO_ADD", "STABLEHLO_MULTIPLY",
    "UNSORTED_SEGMENT_PROD", "UNSORTED_SEGMENT_SUM", "WHERE"};
constexpr std::string_view kWeighted[] = {
    "BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV"};
// They multiply their input by the ratio of its scale to the output's.
constexpr std::string_view kLinear[] = {
    "ABS", "HARD_SWISH", "LEAKY_RELU", "MEAN", "QUANTIZE", "RELU", "RELU6", "RELU_0_TO_1",
    "RELU_N1_TO_1", "SUM"};
constexpr std::string_view kOthersWithScales[] = {
    "ADD", "CEIL", "COS", "DIV", "ELU", "EQUAL", "EXP", "FLOOR", "GELU", "GREATER", "GREATER_EQUAL",
    "L2_NORMALIZATION", "LESS", "LESS_EQUAL", "LOG", "LOGISTIC", "LOG_SOFTMAX", "MUL", "NEG",
    "NOT_EQUAL", "PRELU", "REDUCE_PROD", "ROUND", "RSQRT", "SIGN", "SIN", "SOFTMAX", "SQRT",
    "SQUARE", "SQUARED_DIFFERENCE", "SUB", "TANH"};
// clang-format on

bool IsIn(std::span<const std::string_view> names, const Node& node) {
  return std::find(names.begin(), names.end(), node.op.name()) != names.end();
}

using Types = std::vector<const TensorType*>;

// Those with a scale, apart from biases.
Types Scaled(const Subgraph& subgraph, const std::vector<TensorId>& ids) {
  Types types;
  for (const TensorId id : ids) {
    if (id == kAbsent) continue;
    const TensorType& type = subgraph.tensors[id].type;
    if (type.quantized() && TypeSet{kQuantizedTypes, kPackedTypes}.Contains(type.dtype)) {
      types.push_back(&type);
    }
  }
  return types;
}

// A tensor that was all zeros in calibration can get a scale of 0, or a subnormal one.
bool IsDead(const TensorType* type) {
  return !type->per_channel() && type->scale() >= 0 && type->scale() < 0x1p-126f;
}

// Whether a copy of some stored value stands for a number that is nearer to another one.
bool GridsDiffer(const TensorType& from, const TensorType& to) {
  if (from.per_channel() || to.per_channel() || !(from.scale() > 0) || !(to.scale() > 0)) {
    return false;  // Files also write a scale of 0 for plain integers.
  }
  const auto error = [&](double stored) {
    return std::abs((stored - from.zero_point()) * from.scale() / to.scale() + to.zero_point() -
                    stored);
  };
  return std::max(error(RangeOf(from.dtype).min), error(RangeOf(from.dtype).max)) >= 0.5;
}

// The most steps that a value can lie from its zero point.
double Reach(const TensorType& type) {
  const Range<int32_t> range = RangeOf(type.dtype);
  const double zero_point = type.zero_point();
  return std::max(range.max - zero_point, zero_point - range.min);
}

// Whether Rescale, which shifts left first, overflows on values up to `reach`.
bool Overflows(double reach, double factor) {
  return factor >= 1 && reach * std::exp2(std::floor(std::log2(factor)) + 1) > 0x1p31;
}

bool ProductOverflows(const Node& node, const TensorType& input, const TensorType& weights,
                      const TensorType& output) {
  if (weights.rank() < 2 || weights.elements() == 0) return false;
  int64_t depth = weights.elements() / weights.shape[0];
  if (node.op.name() == "DEPTHWISE_CONV_2D") depth = weights.elements() / weights.shape.back();
  if (node.op.name() == "BATCH_MATMUL") {
    depth = std::max(weights.shape.back(), weights.shape[weights.rank() - 2]);
  }
  const std::vector<float>& scales = weights.quantization->scales;
  const double largest = *std::max_element(scales.begin(), scales.end());
  return std::isfinite(largest) &&
         Overflows(static_cast<double>(depth) * Reach(input) * Reach(weights),
                   input.scale() * largest / output.scale());
}

bool BinaryOverflows(std::string_view op, const TensorType& a, const TensorType& b,
                     const TensorType& output) {
  const double a_scale = a.scale(), b_scale = b.scale(), scale = output.scale();
  const bool wide = a.dtype == DataType::kInt16;
  const double unit = 2 * std::max(a_scale, b_scale);  // See quantized_binary.cc.
  if (op == "ADD" || op == "SUB") return unit / scale >= (wide ? 0x1p15 : 0x1p20) * (1 - 0x1p-30);
  if (op == "DIV") return Overflows(2, a_scale / (b_scale * scale));
  if (op == "SQUARED_DIFFERENCE") {
    return Overflows(0x1p30, unit * unit / (wide ? 1 : 0x1p14) / scale);
  }
  if (op == "PRELU" && Overflows(Reach(a), a_scale / scale)) return true;
  return (op == "MUL" || op == "PRELU") &&
         Overflows(Reach(a) * Reach(b), a_scale * b_scale / scale);
}

bool ArithmeticOverflows(const Node& node, const Types& inputs, const TensorType& output) {
  const TensorType& first = *inputs[0];
  if (IsIn(kLinear, node)) {
    const int64_t terms =
        node.op.name() == "SUM" ? first.elements() / std::max<int64_t>(output.elements(), 1) : 1;
    return Overflows(Reach(first) * static_cast<double>(std::max<int64_t>(terms, 1)),
                     double{first.scale()} / output.scale());
  }
  if (inputs.size() != 2) return false;
  if (node.op.name() == "TRANSPOSE_CONV") return ProductOverflows(node, *inputs[1], first, output);
  if (HasWeights(node)) return ProductOverflows(node, first, *inputs[1], output);
  return BinaryOverflows(node.op.name(), first, *inputs[1], output);
}

}  // namespace

bool OnlyMovesValues(const Node& node) { return IsIn(kMovers, node) || IsIn(kJoiners, node); }

bool HasWeights(const Node& node) { return IsIn(kWeighted, node); }

bool IntegersMissFormula(const Subgraph& subgraph, const Node& node) {
  const Types inputs = Scaled(subgraph, node.inputs);
  const Types outputs = Scaled(subgraph, node.outputs);
  if (inputs.empty()) return false;
  const auto any = [](const Types& types, const auto& test) {
    return std::any_of(types.begin(), types.end(), test);
  };
  const auto any_operand = [&](const auto& test) {
    return any(inputs, test) || any(outputs, test);
  };

  if (IsIn(kMovers, node) || IsIn(kAveragers, node)) {
    return any(outputs, [&](const TensorType* to) {
      return any(inputs, [&](const TensorType* from) {
        return from->dtype == to->dtype && GridsDiffer(*from, *to);
      });
    });
  }
  if (IsIn(kJoiners, node)) {
    return any_operand(IsDead) && !any_operand([](auto* type) { return type->per_channel(); }) &&
           any_operand([&](auto* type) { return !SameQuantization(*type, *inputs[0]); });
  }
  if (IsIn(kUnscaled, node)) {
    return any_operand([](const TensorType* type) {
      return type->scale() > 0 && (type->scale() != 1 || type->zero_point() != 0);
    });
  }
  if (!HasWeights(node) && !IsIn(kLinear, node) && !IsIn(kOthersWithScales, node)) return false;

  // Weights may have any scale, and any width.
  Types activations = inputs;
  if (HasWeights(node)) {
    if (inputs.size() != 2 || outputs.empty()) return false;
    activations = {inputs[node.op.name() == "TRANSPOSE_CONV" ? 1 : 0]};
  }
  const auto is_odd = [](auto* type) { return IsDead(type) || kPackedTypes.Contains(type->dtype); };
  if (any(activations, is_odd) || any(outputs, is_odd)) return true;
  return !outputs.empty() && ArithmeticOverflows(node, inputs, *outputs[0]);
}

}  // namespace circlet
