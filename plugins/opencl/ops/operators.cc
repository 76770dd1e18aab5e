#include "ops/operators.h"

#include <cmath>

#include "sources.h"

namespace circlet::opencl {
namespace {

constexpr uint32_t kFloat = 1u << CIRCLET_FLOAT32;
constexpr uint32_t k8Bit = 1u << CIRCLET_INT8 | 1u << CIRCLET_UINT8;
constexpr uint32_t kReal = kFloat | k8Bit;
constexpr uint32_t kMoved = kReal | 1u << CIRCLET_INT16 | 1u << CIRCLET_INT32 | 1u << CIRCLET_BOOL;
// A table may be in any of the weights' formats, so its operator's check decides.
constexpr uint32_t kAnyType = ~0u;

// Keeps every coordinate that a window reaches within an int.
constexpr int64_t kMostWindowStep = 1024;

std::vector<Operator> ListOperators() {
  std::vector<Operator> all;
  const auto add = [&](std::initializer_list<const char*> names, uint32_t types, auto check,
                       auto plan) {
    for (const char* name : names) all.push_back({name, types, check, plan});
  };
  add({"CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV", "Convolution2DTransposeBias"}, kReal,
      CheckWeighted, PlanConvolution);
  add({"DEPTHWISE_CONV_2D"}, kReal, CheckWeighted, PlanDepthwise);
  add({"BATCH_MATMUL"}, kFloat | 1u << CIRCLET_INT8, CheckMatMul, PlanMatMul);
  add({"AVERAGE_POOL_2D", "MAX_POOL_2D"}, kReal, CheckPool, PlanPool);
  add({"MEAN"}, kReal, CheckReduction, PlanReduction);
  add({"SUM", "REDUCE_MAX", "REDUCE_MIN"}, kFloat, CheckReduction, PlanReduction);
  add({"SOFTMAX"}, kReal, CheckRows, PlanRows);
  add({"LOG_SOFTMAX", "L2_NORMALIZATION", "RMS_NORM", "circlet.norm"}, kFloat, CheckRows, PlanRows);
  add({"RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"}, kReal, CheckResize, PlanResize);
  add({"ADD", "SUB", "MUL", "MAXIMUM", "MINIMUM", "QUANTIZE", "ABS", "EXP", "RELU", "RELU6",
       "RELU_N1_TO_1", "RELU_0_TO_1", "LEAKY_RELU", "ELU", "LOGISTIC", "TANH", "HARD_SWISH",
       "GELU"},
      kReal, CheckElementwise, PlanElementwise);
  add({"DIV",       "POW",           "SQUARED_DIFFERENCE",
       "PRELU",     "NEG",           "SQUARE",
       "SQRT",      "RSQRT",         "LOG",
       "SIN",       "COS",           "FLOOR",
       "CEIL",      "ROUND",         "EQUAL",
       "NOT_EQUAL", "LESS",          "LESS_EQUAL",
       "GREATER",   "GREATER_EQUAL", "SELECT_V2"},
      kFloat, CheckElementwise, PlanElementwise);
  add({"DEQUANTIZE"}, k8Bit, CheckElementwise, PlanElementwise);
  add({"CAST"}, kMoved, CheckElementwise, PlanElementwise);
  add({"RESHAPE", "SQUEEZE", "EXPAND_DIMS"}, kMoved, nullptr, PlanView);
  add({"TRANSPOSE", "TILE", "BROADCAST_TO", "REVERSE_V2", "SPACE_TO_DEPTH", "DEPTH_TO_SPACE",
       "SLICE", "STRIDED_SLICE"},
      kMoved, CheckStridedCopy, PlanStridedCopy);
  add({"CONCATENATION", "PACK"}, kMoved, CheckJoin, PlanJoin);
  add({"SPLIT", "SPLIT_V", "UNPACK"}, kMoved, CheckSplit, PlanSplit);
  add({"PAD", "PADV2", "MIRROR_PAD"}, kReal, CheckPad, PlanPad);
  add({"GATHER", "EMBEDDING_LOOKUP"}, kAnyType, CheckGather, PlanGather);
  add({"circlet.gated_product"}, kFloat, CheckElementwise, PlanElementwise);
  add({"circlet.rotary", "ROPE"}, kFloat, nullptr, PlanRotary);
  add({"circlet.masked_attention"}, kFloat, CheckMaskedAttention, PlanMaskedAttention);
  add({"circlet.cached_attention"}, kFloat, CheckAttention, PlanAttention);
  return all;
}

// Of the node's fused activation, or else of its output's type. Floats are their bits.
std::pair<int64_t, int64_t> BoundBits(const Node& node) {
  const Tensor& output = *node.outputs[0];
  const bool fused = plugin::Has(node, ".clamp");
  if (IsFloat(output)) {
    return {std::bit_cast<int32_t>(fused ? plugin::Floats(node, ".clamp")[0] : -INFINITY),
            std::bit_cast<int32_t>(fused ? plugin::Floats(node, ".clamp")[1] : INFINITY)};
  }
  if (fused && !plugin::Ints(node, ".clamp").empty())
    return {plugin::Ints(node, ".clamp")[0], plugin::Ints(node, ".clamp")[1]};
  return output.type == CIRCLET_INT8 ? std::pair(-128, 127) : std::pair(0, 255);
}

bool IsDilated(const Node& node) {
  return plugin::Is(node, "CONV_2D") || plugin::Is(node, "DEPTHWISE_CONV_2D");
}

}  // namespace

std::span<const Operator> AllOperators() {
  static const auto& all = *new std::vector(ListOperators());
  return all;
}

const Operator& OperatorOf(const Node& node) {
  for (const Operator& op : AllOperators()) {
    if (plugin::Is(node, op.name)) return op;
  }
  throw Error(ErrorCode::kUnsupported, "no kernel for this operator");
}

bool IsMoved(const Tensor& tensor) { return tensor.type < 32 && (kMoved >> tensor.type & 1); }

std::string BoundsOf(const Node& node) {
  const auto [lowest, highest] = BoundBits(node);
  const char* cast = IsFloat(*node.outputs[0]) ? "as_float" : "";
  return Cat(cast, "((int)", lowest, "), ", cast, "((int)", highest, ")");
}

void DefineArithmetic(Kernel& kernel, const Node& node, const Tensor& input, int lanes) {
  kernel.Include(source::arithmetic);
  kernel.Define("LANES", lanes);
  kernel.Define("VALUE", ValueType(input.type, lanes));
  kernel.Define("SCALAR", ValueType(input.type));
  kernel.Define("QUANTIZED", !IsFloat(input));
  kernel.Define("INPUT_ZERO", IsFloat(input) ? "0" : kernel.Size(ZeroPoint(input)));
  kernel.Define("OUTPUT_ZERO", IsFloat(input) ? "0" : kernel.Size(ZeroPoint(*node.outputs[0])));
  const auto [lowest, highest] = BoundBits(node);
  kernel.DefineSize("LOWEST_BITS", lowest);
  kernel.DefineSize("HIGHEST_BITS", highest);
  kernel.Define("BOUNDS", IsFloat(input) ? "as_float(LOWEST_BITS), as_float(HIGHEST_BITS)"
                                         : "LOWEST_BITS, HIGHEST_BITS");
}

void DefineMultiplier(Kernel& kernel, const Node& node) {
  kernel.DefineSize("MANTISSA", plugin::Ints(node, ".multipliers")[0]);
  kernel.DefineSize("SHIFT", plugin::Ints(node, ".multipliers")[1]);
}

void CheckWindow(const Node& node) {
  for (const char* step : {"stride_h", "stride_w", "dilation_h_factor", "dilation_w_factor",
                           "filter_height", "filter_width"}) {
    Require(!plugin::Has(node, step) || plugin::Int(node, step) <= kMostWindowStep,
            Cat(step, " is over ", kMostWindowStep));
  }
  for (const int64_t pad : plugin::Ints(node, ".pads")) {
    Require(std::abs(pad) <= kMostWindowStep * kMostWindowStep, "the padding is too wide");
  }
}

void DefineWindow(Kernel& kernel, const Node& node, const Tensor& input, int64_t height,
                  int64_t width, Margins margins) {
  const Tensor& output = *node.outputs[0];
  kernel.DefineSize("IN_H", input.shape[1] - margins.top - margins.bottom);
  kernel.DefineSize("IN_W", input.shape[2] - margins.left - margins.right);
  kernel.DefineSize("OUT_H", output.shape[1]);
  kernel.DefineSize("OUT_W", output.shape[2]);
  kernel.Define("WINDOW_H", height);
  kernel.Define("WINDOW_W", width);
  kernel.DefineSize("STRIDE_H", plugin::Int(node, "stride_h"));
  kernel.DefineSize("STRIDE_W", plugin::Int(node, "stride_w"));
  kernel.Define("DILATION_H", IsDilated(node) ? plugin::Int(node, "dilation_h_factor") : 1);
  kernel.Define("DILATION_W", IsDilated(node) ? plugin::Int(node, "dilation_w_factor") : 1);
  kernel.DefineSize("PAD_TOP", plugin::Ints(node, ".pads")[0] + margins.top);
  kernel.DefineSize("PAD_LEFT", plugin::Ints(node, ".pads")[2] + margins.left);
}

}  // namespace circlet::opencl
