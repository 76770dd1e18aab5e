#include "ops/operators.h"

#include <cmath>

namespace circlet::opencl {
namespace {

constexpr uint32_t kFloat = 1u << CIRCLET_FLOAT32;
constexpr uint32_t k8Bit = 1u << CIRCLET_INT8 | 1u << CIRCLET_UINT8;
constexpr uint32_t kReal = kFloat | k8Bit;
constexpr uint32_t kMoved = kReal | 1u << CIRCLET_INT16 | 1u << CIRCLET_INT32 | 1u << CIRCLET_BOOL;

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
  add({"LOG_SOFTMAX", "L2_NORMALIZATION", "RMS_NORM"}, kFloat, CheckRows, PlanRows);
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
  add({"GATHER"}, kMoved, CheckGather, PlanGather);
  return all;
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

std::string BoundsOf(const Node& node) {
  const Tensor& output = *node.outputs[0];
  const bool fused = plugin::Has(node, ".clamp");
  if (IsFloat(output)) {
    return fused ? Cat(plugin::Floats(node, ".clamp")[0], ", ", plugin::Floats(node, ".clamp")[1])
                 : "-INFINITY, INFINITY";
  }
  if (!fused || plugin::Ints(node, ".clamp").empty())
    return output.type == CIRCLET_INT8 ? "-128, 127" : "0, 255";
  return Cat(plugin::Ints(node, ".clamp")[0], ", ", plugin::Ints(node, ".clamp")[1]);
}

void DefineArithmetic(Kernel& kernel, const Node& node, const Tensor& input, int lanes) {
  kernel.Define("LANES", lanes);
  kernel.Define("VALUE", ValueType(input.type, lanes));
  kernel.Define("SCALAR", ValueType(input.type));
  kernel.Define("QUANTIZED", !IsFloat(input));
  kernel.Define("INPUT_ZERO", IsFloat(input) ? 0 : ZeroPoint(input));
  kernel.Define("OUTPUT_ZERO", IsFloat(input) ? 0 : ZeroPoint(*node.outputs[0]));
  kernel.Define("BOUNDS", BoundsOf(node));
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
                  int64_t width) {
  const Tensor& output = *node.outputs[0];
  kernel.Define("IN_H", input.shape[1]);
  kernel.Define("IN_W", input.shape[2]);
  kernel.Define("OUT_H", output.shape[1]);
  kernel.Define("OUT_W", output.shape[2]);
  kernel.Define("WINDOW_H", height);
  kernel.Define("WINDOW_W", width);
  kernel.Define("STRIDE_H", plugin::Int(node, "stride_h"));
  kernel.Define("STRIDE_W", plugin::Int(node, "stride_w"));
  kernel.Define("DILATION_H", IsDilated(node) ? plugin::Int(node, "dilation_h_factor") : 1);
  kernel.Define("DILATION_W", IsDilated(node) ? plugin::Int(node, "dilation_w_factor") : 1);
  kernel.Define("PAD_TOP", plugin::Ints(node, ".pads")[0]);
  kernel.Define("PAD_LEFT", plugin::Ints(node, ".pads")[2]);
}

}  // namespace circlet::opencl
