// Element-wise operations, reductions and normalizations.

#include "base/error.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/random.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "translate/translator.h"

namespace circlet::nnapi {
namespace {

template <typename T>
Results WithActivation(Translator& at) {
  const int last = at.input_count() - 1;
  return at.Apply(T{.activation = at.Fused(last)}, at.Ins(0, last), at.Out());
}

// 1 where the two are equal, and otherwise 0.
TensorId Matches(Translator& at, TensorId a, TensorId b) {
  return at.CastTo(at.Apply(Equal{}, {a, b}, Builder::Plain(DataType::kBool)), DataType::kInt32);
}

// Integers round down, and a divisor of zero gives zero.
Results Divide(Translator& at) {
  if (at.Declared(0).dtype() != DataType::kInt32) return WithActivation<Div>(at);
  Require(at.Fused(2) == Activation::kNone, "integers take no fused activation");
  const TensorId undefined = Matches(at, at.In(1), at.IntScalar(0));
  const TensorId quotient =
      at.Apply(FloorDiv{}, {at.In(0), at.Apply(Add{}, {at.In(1), undefined})});
  return at.Apply(Mul{}, {quotient, at.Apply(Sub{}, {at.IntScalar(1), undefined})}, at.Out());
}

// Our operators of this kind pick among stored values, so the last two inputs get the output's
// scale.
template <typename T>
Results Pick(Translator& at) {
  std::vector<TensorId> inputs = at.Ins(0, at.input_count());
  for (TensorId& value : std::span(inputs).last(2)) value = at.Convert(value, at.Out());
  return at.Apply(T{}, inputs, at.Out());
}

// For single values, SELECT gives the shape that its output is declared with.
Results Choose(Translator& at) {
  return at.Apply(Reshape{}, {Pick<Select>(at)[0], at.DimsOf(at.In(1))});
}

// NNAPI compares the real values exactly, where TFLite's arithmetic rounds them.
template <typename T>
Results Compare(Translator& at) {
  std::vector<TensorId> inputs = at.Ins(0, 2);
  if (k8BitTypes.Contains(at.Declared(0).dtype())) {
    for (TensorId& value : inputs) value = at.ToFloat(value);
  }
  return at.Apply(T{}, inputs, at.Out());
}

Results ScaledElu(Translator& at) {
  return at.Apply(Prelu{}, {at.Apply(Elu{}, {at.In(0)}), at.In(1)});
}

// Unlike ours, NNAPI's CAST saturates to uint8.
Results CastValues(Translator& at) {
  using enum DataType;
  const DataType from = at.Declared(0).dtype();
  const DataType to = at.DeclaredOutput().dtype();
  TensorId x = at.In(0);
  if (to == kFloat16) x = at.CastTo(x, kFloat16);
  if (to == kUint8 && from != kUint8) {
    x = at.Apply(Relu{}, {at.CastTo(x, kFloat32)});
    x = at.Apply(Minimum{}, {x, at.Floats({UINT8_MAX})});
  }
  return at.Apply(Cast{}, {x}, at.Out());
}

template <typename T>
Results Reduce(Translator& at) {
  T op;
  op.keep_dims = at.Declared(2).dtype() == DataType::kBool ? at.Bool(2) : at.Int(2) > 0;
  return at.AtLeastVector(at.Apply(op, at.Ins(0, 2), at.Out()));
}

template <typename T>
Results FindExtreme(Translator& at) {
  return at.AtLeastVector(Direct<T>(at)[0]);
}

// Applies an operator of the last axis along `axis`, by swapping the two before and after.
TensorId AlongAxis(Translator& at, const Op& op, TensorId x, int32_t axis) {
  const auto rank = std::ssize(at.Declared(0).dims);
  if (axis == -1 || axis == rank - 1) return at.Apply(op, {x}, at.Out());
  const TensorId axes = at.CountTo(at.Rank(x));
  const TensorId chosen = at.Apply(Gather{}, {axes, at.AxisOf(x, axis)});  // Checks its range.
  const TensorId last = at.AxisOf(x, -1);
  const TensorId sign = at.Apply(Sub{}, {Matches(at, axes, chosen), Matches(at, axes, last)});
  const TensorId moves = at.Apply(Mul{}, {sign, at.Apply(Sub{}, {last, chosen})});
  const TensorId order = at.Apply(Add{}, {axes, moves});
  const TensorId y = at.Apply(op, {at.Apply(Transpose{}, {x, order})}, at.Out());
  return at.Apply(Transpose{}, {y, order});
}

Results SoftmaxAlong(Translator& at) {
  const float beta = at.Float(1);
  Require(beta > 0, "beta {} is not positive", beta);
  return AlongAxis(at, Softmax{beta}, at.In(0), at.Int(2, -1));
}

Results LogSoftmaxAlong(Translator& at) {
  return AlongAxis(at, LogSoftmax{}, at.Apply(Mul{}, at.Ins(0, 2)), at.Int(2));
}

Results L2Along(Translator& at) {
  return AlongAxis(at, L2Normalization{}, at.In(0), at.Int(1, -1));
}

Results LocalResponseAlong(Translator& at) {
  const LocalResponseNormalization op = {at.Int(1), at.Float(2), at.Float(3), at.Float(4)};
  return AlongAxis(at, op, at.In(0), at.Int(5, -1));
}

Results Sample(Translator& at) {
  const std::vector<int64_t> seeds = at.IntList(2);
  Require(seeds.size() == 2, "the seeds are {}; expected two", seeds);
  Multinomial op;
  op.seed = seeds[0];
  op.seed2 = seeds[1];
  return at.Apply(op, at.Ins(0, 2), at.Out());
}

Results MultiplyMatrices(Translator& at) {
  return at.Apply(BatchMatMul{at.Bool(2), at.Bool(3)}, at.Ins(0, 2), at.Out());
}

constexpr OperationRule kRules[] = {
    {CIRCLET_OPERATION(ADD), kNumbers, "XXi>X", WithActivation<Add>},
    {CIRCLET_OPERATION(SUB), kNumbers, "XXi>X", WithActivation<Sub>},
    {CIRCLET_OPERATION(MUL), kNumbers, "XXi>X", WithActivation<Mul>},
    {CIRCLET_OPERATION(DIV), kFloats | kInts, "XXi>X", Divide},
    {CIRCLET_OPERATION(POW), kFloats, "XX>X", Direct<Pow>},
    {CIRCLET_OPERATION(PRELU), kReals, "XX>X", Direct<Prelu>},
    {CIRCLET_OPERATION(MAXIMUM), kNumbers, "XX>X", Pick<Maximum>},
    {CIRCLET_OPERATION(MINIMUM), kNumbers, "XX>X", Pick<Minimum>},
    {CIRCLET_OPERATION(SELECT), kNumbers, "BXX>X", Choose},

    {CIRCLET_OPERATION(EQUAL), kNumbers | kBools, "XX>B", Compare<Equal>},
    {CIRCLET_OPERATION(NOT_EQUAL), kNumbers | kBools, "XX>B", Compare<NotEqual>},
    {CIRCLET_OPERATION(LESS), kNumbers | kBools, "XX>B", Compare<Less>},
    {CIRCLET_OPERATION(LESS_EQUAL), kNumbers | kBools, "XX>B", Compare<LessEqual>},
    {CIRCLET_OPERATION(GREATER), kNumbers | kBools, "XX>B", Compare<Greater>},
    {CIRCLET_OPERATION(GREATER_EQUAL), kNumbers | kBools, "XX>B", Compare<GreaterEqual>},
    {CIRCLET_OPERATION(LOGICAL_AND), kBools, "XX>X", Direct<LogicalAnd>},
    {CIRCLET_OPERATION(LOGICAL_OR), kBools, "XX>X", Direct<LogicalOr>},
    {CIRCLET_OPERATION(LOGICAL_NOT), kBools, "X>X", Direct<LogicalNot>},

    {CIRCLET_OPERATION(ABS), kFloats | kInts, "X>X", Direct<Abs>},
    {CIRCLET_OPERATION(NEG), kFloats | kInts, "X>X", Direct<Neg>},
    {CIRCLET_OPERATION(EXP), kFloats, "X>X", Direct<Exp>},
    {CIRCLET_OPERATION(LOG), kFloats, "X>X", Direct<Log>},
    {CIRCLET_OPERATION(SIN), kFloats, "X>X", Direct<Sin>},
    {CIRCLET_OPERATION(SQRT), kFloats, "X>X", Direct<Sqrt>},
    {CIRCLET_OPERATION(RSQRT), kReals, "X>X", Direct<Rsqrt>},
    {CIRCLET_OPERATION(FLOOR), kFloats, "X>X", Direct<Floor>},
    {CIRCLET_OPERATION(RELU), kReals, "X>X", Direct<Relu>},
    {CIRCLET_OPERATION(RELU1), kReals, "X>X", Direct<ReluN1To1>},
    {CIRCLET_OPERATION(RELU6), kReals, "X>X", Direct<Relu6>},
    {CIRCLET_OPERATION(LOGISTIC), kReals, "X>X", Direct<Logistic>},
    {CIRCLET_OPERATION(TANH), kReals, "X>X", Direct<Tanh>},
    {CIRCLET_OPERATION(HARD_SWISH), kReals, "X>X", Direct<HardSwish>},
    {CIRCLET_OPERATION(ELU), kFloats, "Xf>X", ScaledElu},

    {CIRCLET_OPERATION(CAST), kTensors, "X>T", CastValues},
    {CIRCLET_OPERATION(QUANTIZE), kQuant8, "F>X", Direct<Quantize>},
    {CIRCLET_OPERATION(DEQUANTIZE), kQuant8 | kSymmetric8, "X>F", Direct<Dequantize>},

    {CIRCLET_OPERATION(MEAN), kReals, "XIi>X", Reduce<Mean>},
    {CIRCLET_OPERATION(REDUCE_SUM), kFloats, "XIb>X", Reduce<Sum>},
    {CIRCLET_OPERATION(REDUCE_PROD), kFloats, "XIb>X", Reduce<ReduceProd>},
    {CIRCLET_OPERATION(REDUCE_MAX), kReals, "XIb>X", Reduce<ReduceMax>},
    {CIRCLET_OPERATION(REDUCE_MIN), kReals, "XIb>X", Reduce<ReduceMin>},
    {CIRCLET_OPERATION(REDUCE_ALL), kBools, "XIb>X", Reduce<ReduceAll>},
    {CIRCLET_OPERATION(REDUCE_ANY), kBools, "XIb>X", Reduce<ReduceAny>},
    {CIRCLET_OPERATION(ARGMAX), kNumbers, "Xi>I", FindExtreme<ArgMax>},
    {CIRCLET_OPERATION(ARGMIN), kNumbers, "Xi>I", FindExtreme<ArgMin>},

    {CIRCLET_OPERATION(SOFTMAX), kReals, "Xf>X Xfi>X", SoftmaxAlong},
    {CIRCLET_OPERATION(LOG_SOFTMAX), kFloats, "Xfi>X", LogSoftmaxAlong},
    {CIRCLET_OPERATION(L2_NORMALIZATION), kReals, "X>X Xi>X", L2Along},
    {CIRCLET_OPERATION(LOCAL_RESPONSE_NORMALIZATION), kFloats, "Xif3>X Xif3i>X",
     LocalResponseAlong},

    {CIRCLET_OPERATION(FULLY_CONNECTED), kReals, "XXTi>X", WithActivation<FullyConnected>},
    {CIRCLET_OPERATION(BATCH_MATMUL), kReals, "XXb?2>X", MultiplyMatrices},
    {CIRCLET_OPERATION(RANDOM_MULTINOMIAL), kFloats, "XiI>I", Sample},
};

}  // namespace

std::span<const OperationRule> MathRules() { return kRules; }

}  // namespace circlet::nnapi
