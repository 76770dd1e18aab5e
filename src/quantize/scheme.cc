#include "quantize/scheme.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace circlet {
namespace {

using enum DataType;
using enum IntegerRule::Kind;

// Those that both we and TFLite 2.19 run.
struct Row {
  std::string_view op;
  IntegerRule::Kind kind;
  TypeSet types = kQuantizedTypes;
};

constexpr Row kRows[] = {
    {"CONV_2D", kWeighted},
    {"DEPTHWISE_CONV_2D", kWeighted},
    {"FULLY_CONNECTED", kWeighted},
    {"TRANSPOSE_CONV", kWeighted},
    {"ABS", kFree, {kInt8, kInt16}},
    {"ADD", kFree},
    {"BATCH_MATMUL", kFree, {kInt8, kInt16}},
    {"ELU", kFree, kInt8},
    {"GELU", kFree, k8BitTypes},
    {"HARD_SWISH", kFree, k8BitTypes},
    {"LEAKY_RELU", kFree},
    {"MEAN", kFree},
    {"MUL", kFree},
    {"PRELU", kFree, k8BitTypes},
    {"RELU", kFree},
    {"RELU6", kFree},
    {"RELU_N1_TO_1", kFree, k8BitTypes},
    {"SQUARED_DIFFERENCE", kFree, kInt8},
    {"SUB", kFree},
    {"SUM", kFree, k8BitTypes},
    {"L2_NORMALIZATION", kFixed, k8BitTypes},
    {"LOGISTIC", kFixed},
    {"SOFTMAX", kFixed},
    {"TANH", kFixed},
    {"AVERAGE_POOL_2D", kMoves},
    {"BATCH_TO_SPACE_ND", kMoves},
    {"BROADCAST_TO", kMoves},
    {"DEPTH_TO_SPACE", kMoves, k8BitTypes},
    {"EXPAND_DIMS", kMoves},
    {"GATHER", kMoves},
    {"MAX_POOL_2D", kMoves},
    {"MIRROR_PAD", kMoves},
    {"PAD", kMoves},
    {"PADV2", kMoves},
    {"REDUCE_MAX", kMoves},
    {"REDUCE_MIN", kMoves},
    {"RESHAPE", kMoves},
    {"RESIZE_BILINEAR", kMoves},
    {"RESIZE_NEAREST_NEIGHBOR", kMoves},
    {"SLICE", kMoves},
    {"SPACE_TO_BATCH_ND", kMoves},
    {"SPACE_TO_DEPTH", kMoves, k8BitTypes},
    {"SPLIT", kMoves},
    {"SPLIT_V", kMoves},
    {"SQUEEZE", kMoves},
    {"STRIDED_SLICE", kMoves},
    {"TILE", kMoves, k8BitTypes},
    {"TRANSPOSE", kMoves},
    {"UNPACK", kMoves},
    {"CONCATENATION", kJoins},
    {"MAXIMUM", kJoins},
    {"MINIMUM", kJoins},
    {"PACK", kJoins},
};

std::shared_ptr<const Quantization> FixedOutput(std::string_view op, const Scheme& scheme) {
  if (scheme.activations == kInt16) return PerTensor(1.0f / 32768, 0);
  const int32_t lowest = scheme.activations == kInt8 ? -128 : 0;
  const bool is_signed = op == "TANH" || op == "L2_NORMALIZATION";
  return is_signed ? PerTensor(1.0f / 128, lowest + 128) : PerTensor(1.0f / 256, lowest);
}

}  // namespace

std::shared_ptr<const Quantization> Scheme::QuantizationFor(Range<float> range) const {
  range = {std::min(range.min, 0.0f), std::max(range.max, 0.0f)};
  if (activations == kInt16) {
    return PerTensor(std::max(std::max(-range.min, range.max) / 32767, 1e-8f), 0);
  }
  const float scale = std::max((range.max - range.min) / 255, as_one ? 1e-5f : 1e-8f);
  const auto zero_point = static_cast<int32_t>(std::lround(-range.min / scale));
  return PerTensor(scale, zero_point - (activations == kInt8 ? 128 : 0));
}

std::optional<IntegerRule> IntegerRuleOf(const Node& node, const Scheme& scheme) {
  const Row* row = std::ranges::find(kRows, node.op.name(), &Row::op);
  if (row == std::end(kRows) || !row->types.Contains(scheme.activations)) return std::nullopt;
  return IntegerRule{row->kind, row->kind == kFixed ? FixedOutput(row->op, scheme) : nullptr};
}

}  // namespace circlet
