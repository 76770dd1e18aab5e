// Element-wise operators, conversions and reductions.

#include <utility>

#include "device.h"
#include "lowering.h"

namespace circlet::acl {
namespace {

using arm::ActivationFunction;

// Plain integers wrap, where ACL would saturate.
void RequireReal(const Tensor& tensor) {
  Require(tensor.type == CIRCLET_FLOAT32 || IsQuantized(tensor), "a tensor has no scale");
}

void Activate(const Node& node, Lowering& acl, const arm::ActivationLayerInfo& activation) {
  acl.Add<ACL(ActivationLayer)>(acl.In(*node.inputs[0]), acl.Out(*node.outputs[0]), activation);
}

template <ActivationFunction kFunction, int kA = 0, int kB = 0>
void LowerActivation(const Node& node, Lowering& acl) {
  Activate(node, acl, {kFunction, kA, kB});
}

void LowerLeakyRelu(const Node& node, Lowering& acl) {
  Activate(node, acl, {ActivationFunction::LEAKY_RELU, Float(node, "alpha")});
}

// Does it in float32, with these further arguments.
template <typename Function, typename... Args>
void OnReals(const Node& node, Lowering& acl, Layout layout, Args... arguments) {
  Value* input = acl.Real(acl.In(*node.inputs[0], layout));
  Value* result = acl.NewLike(input);
  acl.Add<Function>(input, result, arguments...);
  acl.DefineFromReal(*node.outputs[0], result, layout);
}

template <typename Function>
void LowerUnary(const Node& node, Lowering& acl) {
  OnReals<Function>(node, acl, acl.LayoutOf(*node.outputs[0]));
}

void LowerSqrt(const Node& node, Lowering& acl) {
  OnReals<ACL(ActivationLayer)>(node, acl, acl.LayoutOf(*node.outputs[0]),
                                arm::ActivationLayerInfo(ActivationFunction::SQRT));
}

// For QUANTIZE, DEQUANTIZE and LOGICAL_NOT.
template <typename Function>
void LowerConversion(const Node& node, Lowering& acl) {
  Require(node.inputs[0]->scale_count <= 1, "the input has several scales");
  acl.Add<Function>(acl.In(*node.inputs[0]), acl.Out(*node.outputs[0]));
}

// ACL's true may be any byte but zero. This makes it 1.
void NormalizeTruth(Lowering& acl, Value* truth, Value* result) {
  acl.Add<ACL(LogicalAnd)>(truth, truth, result);
}

void LowerCast(const Node& node, Lowering& acl) {
  const Tensor &from = *node.inputs[0], &to = *node.outputs[0];
  // ACL saturates where we wrap, and has its own idea of a quantized value.
  Require(to.type == CIRCLET_FLOAT32 || to.type == CIRCLET_INT32, "it casts to a narrow type");
  Require(!IsQuantized(from), "the input is quantized");
  Value* input = acl.In(from);
  if (from.type == CIRCLET_BOOL) {
    Value* truth = std::exchange(input, acl.NewLike(input));
    NormalizeTruth(acl, truth, input);
  }
  acl.Add<ACL(Cast)>(input, acl.Out(to), arm::ConvertPolicy::SATURATE);
}

struct Operands {
  Operands(const Node& node, Lowering& acl)
      : output(*node.outputs[0]), layout(acl.LayoutOf(output)) {
    for (const Tensor* input : plugin::Inputs(node)) {
      if (input->rank < 4 && !input->data) layout = kRowMajor;
    }
    a = acl.In(*node.inputs[0], layout);
    b = acl.In(*node.inputs[1], layout);
  }

  const Tensor& output;
  Layout layout;
  Value* a;
  Value* b;
};

void LowerArithmetic(const Node& node, Lowering& acl) {
  const Operands in(node, acl);
  RequireReal(in.output);
  const bool as_reals =
      Is(node, "MUL") && node.inputs[0]->type == CIRCLET_INT8 && !CanMultiplyInt8();
  Value* result =
      as_reals ? acl.NewReal(DimsOf(in.output), in.layout) : acl.New(in.output, in.layout);
  constexpr arm::ConvertPolicy kSaturate = arm::ConvertPolicy::SATURATE;
  if (Is(node, "ADD")) {
    acl.Add<ACL(ArithmeticAddition)>(in.a, in.b, result, kSaturate);
  } else if (Is(node, "SUB")) {
    acl.Add<ACL(ArithmeticSubtraction)>(in.a, in.b, result, kSaturate);
  } else {
    Value* a = as_reals ? acl.Real(in.a) : in.a;
    Value* b = as_reals ? acl.Real(in.b) : in.b;
    acl.Add<ACL(PixelWiseMultiplication)>(a, b, result, 1.0f, kSaturate,
                                          arm::RoundingPolicy::TO_ZERO);
  }
  result = acl.Activated(result, FusedActivation(node));
  as_reals ? acl.DefineFromReal(in.output, result, in.layout)
           : acl.Define(in.output, result, in.layout);
}

void LowerDivision(const Node& node, Lowering& acl) {
  const Operands in(node, acl);
  Value* result = acl.New(in.output, in.layout);
  acl.Add<Division>(in.a, in.b, result);
  acl.Define(in.output, acl.Activated(result, FusedActivation(node)), in.layout);
}

template <typename Function>
void LowerBinary(const Node& node, Lowering& acl) {
  const Operands in(node, acl);
  if (in.output.type != CIRCLET_BOOL) RequireReal(in.output);
  acl.Add<Function>(in.a, in.b, acl.Out(in.output, in.layout));
}

// These compare stored values, where ACL compares reals.
template <typename Function>
void LowerExtreme(const Node& node, Lowering& acl) {
  for (const Tensor* input : plugin::Inputs(node))
    RequireSameQuantization(*input, *node.outputs[0]);
  LowerBinary<Function>(node, acl);
}

template <arm::ComparisonOperation kOperation>
void LowerComparison(const Node& node, Lowering& acl) {
  RequireSameQuantization(*node.inputs[0], *node.inputs[1]);  // Or near ties would differ.
  const Operands in(node, acl);
  Value* truth = acl.New(in.output, in.layout);
  acl.Add<Comparison>(in.a, in.b, truth, kOperation);
  NormalizeTruth(acl, truth, acl.Out(in.output, in.layout));
}

// ACL's own 8-bit softmax is two steps off on long rows.
void LowerSoftmax(const Node& node, Lowering& acl) {
  Require(Float(node, "beta") > 0, "beta is not positive");
  OnReals<ACL(SoftmaxLayer)>(node, acl, kRowMajor, Float(node, "beta"));
}

void LowerL2Normalization(const Node& node, Lowering& acl) {
  Require(!FusedActivation(node).enabled(), "it has a fused activation");
  constexpr float kLeastSquaredNorm = 1e-12f;
  OnReals<ACL(L2NormalizeLayer)>(node, acl, kRowMajor, /*axis=*/0, kLeastSquaredNorm);
}

// One axis at a time. Quantized values would be rounded after each, so they go through float32.
template <arm::ReductionOperation kOperation>
void LowerReduction(const Node& node, Lowering& acl) {
  const Tensor &input = *node.inputs[0], &output = *node.outputs[0];
  const bool sums = Is(node, "MEAN") || Is(node, "SUM");
  if (!sums) RequireSameQuantization(input, output);
  const Layout layout = acl.LayoutOf(output);
  Value* value = acl.Real(acl.In(input, layout));
  Dims dims = DimsOf(input);
  for (const int64_t axis : ConstantInts(*node.inputs[1])) {
    if (dims.empty() || std::exchange(dims[axis < 0 ? axis + input.rank : axis], 1) == 1) continue;
    Value* wider = std::exchange(value, acl.NewReal(dims, layout));
    acl.Add<ACL(ReductionOperation)>(wider, value, AclAxis(axis, input.rank, layout), kOperation);
  }
  acl.DefineFromReal(output, value, layout);
}

template <arm::ReductionOperation kOperation>
void LowerArgExtreme(const Node& node, Lowering& acl) {
  const Tensor& input = *node.inputs[0];
  const int axis = AclAxis(ConstantInts(*node.inputs[1])[0], input.rank, kRowMajor);
  acl.Add<ACL(ArgMinMaxLayer)>(acl.In(input, kRowMajor), axis, acl.Out(*node.outputs[0], kRowMajor),
                               kOperation);
}

}  // namespace

std::vector<Rule> MathRules() {
  using arm::ComparisonOperation, arm::ReductionOperation;
  return {
      {"RELU", kReals, LowerActivation<ActivationFunction::RELU>},
      {"RELU6", kReals, LowerActivation<ActivationFunction::LU_BOUNDED_RELU, 6, 0>},
      {"RELU_N1_TO_1", kReals, LowerActivation<ActivationFunction::LU_BOUNDED_RELU, 1, -1>},
      {"LOGISTIC", kReals, LowerActivation<ActivationFunction::LOGISTIC>},
      {"TANH", kReals, LowerActivation<ActivationFunction::TANH, 1, 1>},
      {"HARD_SWISH", kReals, LowerActivation<ActivationFunction::HARD_SWISH>},
      {"LEAKY_RELU", kReals, LowerLeakyRelu},
      {"ABS", kReals, LowerUnary<ACL(AbsLayer)>},
      {"NEG", kReals, LowerUnary<ACL(NegLayer)>},
      {"EXP", kReals, LowerUnary<ACL(ExpLayer)>},
      {"FLOOR", kFloat, LowerUnary<ACL(Floor)>},
      {"RSQRT", kFloat, LowerUnary<ACL(RsqrtLayer)>},
      {"SQRT", kFloat, LowerSqrt},
      {"QUANTIZE", kReals, LowerConversion<ACL(QuantizationLayer)>},
      {"DEQUANTIZE", kBytes, LowerConversion<ACL(DequantizationLayer)>},
      {"CAST", kFloat | kBool | 1 << CIRCLET_INT32 | 1 << CIRCLET_UINT8, LowerCast},
      {"ADD", kReals, LowerArithmetic},
      {"SUB", kReals, LowerArithmetic},
      {"MUL", kReals, LowerArithmetic},
      {"DIV", kFloat, LowerDivision},
      {"PRELU", kReals, LowerBinary<ACL(PReluLayer)>},
      {"SQUARED_DIFFERENCE", kReals, LowerBinary<ACL(ElementwiseSquaredDiff)>},
      {"MAXIMUM", kReals, LowerExtreme<ACL(ElementwiseMax)>},
      {"MINIMUM", kReals, LowerExtreme<ACL(ElementwiseMin)>},
      {"LOGICAL_AND", kBool, LowerBinary<ACL(LogicalAnd)>},
      {"LOGICAL_OR", kBool, LowerBinary<ACL(LogicalOr)>},
      {"LOGICAL_NOT", kBool, LowerConversion<ACL(LogicalNot)>},
      {"EQUAL", kReals, LowerComparison<ComparisonOperation::Equal>},
      {"NOT_EQUAL", kReals, LowerComparison<ComparisonOperation::NotEqual>},
      {"LESS", kReals, LowerComparison<ComparisonOperation::Less>},
      {"LESS_EQUAL", kReals, LowerComparison<ComparisonOperation::LessEqual>},
      {"GREATER", kReals, LowerComparison<ComparisonOperation::Greater>},
      {"GREATER_EQUAL", kReals, LowerComparison<ComparisonOperation::GreaterEqual>},
      {"SOFTMAX", kReals, LowerSoftmax},
      {"L2_NORMALIZATION", kReals, LowerL2Normalization},
      {"MEAN", kReals, LowerReduction<ReductionOperation::MEAN_SUM>},
      {"SUM", kReals, LowerReduction<ReductionOperation::SUM>},
      {"REDUCE_MAX", kReals, LowerReduction<ReductionOperation::MAX>},
      {"REDUCE_MIN", kReals, LowerReduction<ReductionOperation::MIN>},
      {"ARG_MAX", kReals, LowerArgExtreme<ReductionOperation::ARG_IDX_MAX>},
      {"ARG_MIN", kReals, LowerArgExtreme<ReductionOperation::ARG_IDX_MIN>},
  };
}

}  // namespace circlet::acl
