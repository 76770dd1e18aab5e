#include "train/var.h"

#include <algorithm>

#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"
#include "transform/weighted.h"

namespace circlet::train {
namespace {

std::vector<TensorId> IdsOf(const Vars& vars) {
  std::vector<TensorId> ids(vars.size());
  std::ranges::transform(vars, ids.begin(), &Var::id);
  return ids;
}

Var Beside(Var other, Term term) { return term.var ? term.var : other.Float(term.number); }

Var Binary(const Op& op, Term a, Term b, DataType output = DataType::kFloat32) {
  const Var any = a.var ? a.var : b.var;
  return Apply(op, {Beside(any, a), Beside(any, b)}, output);
}

bool IsOne(Term term) { return !term.var && term.number == 1; }

}  // namespace

Var Var::Zeros(const Shape& shape) const { return Expanded(Float(0), shape); }

Var Apply(const Op& op, const Vars& inputs, DataType output) {
  SubgraphBuilder* builder = inputs[0].builder;
  return {builder, builder->Add(op, IdsOf(inputs), {output, Shape()})};
}

Vars ApplyMany(const Op& op, const Vars& inputs, int64_t outputs) {
  SubgraphBuilder* builder = inputs[0].builder;
  Vars results;
  for (const TensorId id : builder->AddMany(op, IdsOf(inputs), std::vector<TensorType>(outputs))) {
    results.push_back({builder, id});
  }
  return results;
}

Var operator+(Term a, Term b) { return Binary(Add{}, a, b); }
Var operator-(Term a, Term b) { return Binary(Sub{}, a, b); }
Var operator*(Term a, Term b) { return IsOne(b) ? a.var : Binary(Mul{}, a, b); }
Var operator/(Term a, Term b) { return Binary(Div{}, a, b); }
Var operator-(Var x) { return Apply(Neg{}, {x}); }
Var operator<(Term a, Term b) { return Binary(Less{}, a, b, DataType::kBool); }
Var operator>(Term a, Term b) { return Binary(Greater{}, a, b, DataType::kBool); }
Var IsEqual(Term a, Term b) { return Binary(Equal{}, a, b, DataType::kBool); }

Var Choose(Var condition, Term then, Term otherwise) {
  return Apply(SelectV2{}, {condition, Beside(condition, then), Beside(condition, otherwise)});
}

Var Plus(Var sum, Var x) { return !sum ? x : !x ? sum : sum + x; }

Var Activated(Var x, Activation activation) {
  switch (activation) {
    case Activation::kNone:
      return x;
    case Activation::kRelu:
      return Apply(Relu{}, {x});
    case Activation::kReluN1To1:
      return Apply(ReluN1To1{}, {x});
    case Activation::kRelu6:
      return Apply(Relu6{}, {x});
    case Activation::kTanh:
      return Apply(Tanh{}, {x});
    default:
      Fail(ErrorCode::kUnsupported, "its activation has no gradient");
  }
}

Var Reshaped(Var x, const Shape& shape) {
  return x.shape() == shape ? x : Apply(Reshape{}, {x, x.Ints(shape)}, x.dtype());
}

Var AsRows(Var x) {
  const Shape shape = x.shape();
  return Reshaped(x, {shape.Product(0, std::max(shape.rank() - 1, 0)), shape.back()});
}

Var Permuted(Var x, const std::vector<int64_t>& order) {
  std::vector<int64_t> sizes;
  std::vector<int64_t> moving;
  for (const int64_t axis : order) {
    if (sizes.emplace_back(x.shape()[static_cast<int>(axis)]) != 1) moving.push_back(axis);
  }
  return std::ranges::is_sorted(moving) ? Reshaped(x, sizes)
                                        : Apply(Transpose{}, {x, x.Ints(order)});
}

Var Expanded(Var x, const Shape& shape) {
  if (x.shape().elements() == shape.elements()) return Reshaped(x, shape);
  return Apply(BroadcastTo{}, {x, x.Ints(shape)});
}

Var SumOver(Var x, const std::vector<int64_t>& axes) {
  return Apply(Sum{{.keep_dims = true}}, {x, x.Ints(axes)});
}

Var MeanOver(Var x, const std::vector<int64_t>& axes) {
  return Apply(Mean{{.keep_dims = true}}, {x, x.Ints(axes)});
}

Var Sliced(Var x, int axis, int64_t begin, int64_t size) {
  if (size == x.shape()[axis]) return x;
  std::vector<int64_t> begins(x.rank());
  begins[axis] = begin;
  return Apply(Slice{}, {x, x.Ints(begins), x.Ints(x.shape().With(axis, size))});
}

Var Joined(const Vars& pieces, int axis) {
  return pieces.size() == 1 ? pieces[0] : Apply(Concatenation{.axis = axis}, pieces);
}

Var Spread(Var x, int axis, int64_t first, int64_t stride, int64_t size) {
  if (first == 0 && stride == 1 && size == x.shape()[axis]) return x;
  const std::vector<int64_t> none(x.rank());
  StablehloPad op{none, none, none};
  op.edge_padding_low[axis] = first;
  op.edge_padding_high[axis] = size - first - (x.shape()[axis] - 1) * stride - 1;
  op.interior_padding[axis] = stride - 1;
  return Apply(op, {x, x.Float(0)});
}

NodeView::NodeView(SubgraphBuilder& builder, const Node& node)
    : builder_(&builder), node_(node), binding_(builder.graph(), builder.index(), node) {}

Var NodeView::x(int input) const { return {builder_, InputAt(node_, input)}; }

}  // namespace circlet::train
