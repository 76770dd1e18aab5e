#include "ops/math/reduction.h"

#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/unary.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/segment.h"
#include "train/gradients/tape.h"

namespace circlet::train {
namespace {

using N = const Backward&;

// The elements of the input that go into each output, whether by axes or by segment ids.
class Groups {
 public:
  explicit Groups(N n)
      : n_(n), by_segment_(n.node().op.name().find("SEGMENT") != std::string::npos) {}

  // From a value for each output to one for each element of the input, or one that broadcasts.
  Var ToMembers(Var values) const {
    if (!by_segment_) return Reshaped(values, KeptShape());
    // A negative id drops its row, which then reads the row of zeros that is put in front.
    const Var ids = Apply(Cast{}, {n_.x(1)}, DataType::kInt32);
    const Var next =
        Apply(Add{.activation = Activation::kRelu}, {ids, ids.Int(1)}, DataType::kInt32);
    return Apply(Gather{}, {Spread(values, 0, 1, 1, values.shape()[0] + 1), next});
  }

  // From a value for each element to one for each output.
  Var Total(Var values) const {
    if (!by_segment_) return SumOver(values, n_.bound().Ints(1));
    return Apply(UnsortedSegmentSum{}, {values, n_.x(1), values.Int(n_.y().shape()[0])});
  }

 private:
  Shape KeptShape() const {
    Shape shape = n_.x().shape();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (ReducedAxes(n_.bound())[axis]) shape = shape.With(axis, 1);
    }
    return shape;
  }

  N n_;
  bool by_segment_;
};

void SumRule(N n) {
  n.Give(0, [&] { return Expanded(Groups(n).ToMembers(n.g()), n.x().shape()); });
}

void MeanRule(N n) {
  const double share = 1.0 / static_cast<double>(ReducedCount(n.bound()));
  n.Give(0, [&] { return Expanded(Groups(n).ToMembers(n.g() * share), n.x().shape()); });
}

// Equal extremes share the gradient.
void ExtremeRule(N n) {
  const Groups groups(n);
  const Var is_extreme = IsEqual(n.x(), groups.ToMembers(n.y()));
  const Var counts = groups.ToMembers(groups.Total(Choose(is_extreme, 1, 0)));
  n.Give(0, [&] {
    return Choose(is_extreme, groups.ToMembers(n.g()) / Apply(Maximum{}, {counts, counts.Float(1)}),
                  0);
  });
}

// The product of the others, found without dividing by 0.
void ProductRule(N n) {
  const Groups groups(n);
  const Var is_zero = IsEqual(n.x(), 0);
  const Var own_zeros = Choose(is_zero, 1, 0);
  Vars inputs = {Choose(is_zero, 1, n.x())};
  for (int i = 1; i < n.input_count(); ++i) inputs.push_back(n.x(i));
  const Var others = groups.ToMembers(Apply(n.node().op, inputs) * n.g()) / inputs[0];
  n.Give(0,
         [&] { return Choose(groups.ToMembers(groups.Total(own_zeros)) > own_zeros, 0, others); });
}

void CumsumRule(N n) {
  const Cumsum& op = n.op<Cumsum>();
  n.Give(0, [&] { return Apply(Cumsum{op.exclusive, !op.reverse}, {n.g(), n.x(1)}); });
}

void SoftmaxRule(N n) {
  n.Give(0, [&] { return (n.g() - SumOver(n.g() * n.y(), {-1})) * n.y() * n.op<Softmax>().beta; });
}

void LogSoftmaxRule(N n) {
  n.Give(0, [&] { return n.g() - Apply(Exp{}, {n.y()}) * SumOver(n.g(), {-1}); });
}

}  // namespace

void AddReductionRules(Rules& rules) {
  rules.insert({
      {"CUMSUM", CumsumRule},
      {"LOG_SOFTMAX", LogSoftmaxRule},
      {"MEAN", MeanRule},
      {"REDUCE_MAX", ExtremeRule},
      {"REDUCE_MIN", ExtremeRule},
      {"REDUCE_PROD", ProductRule},
      {"SEGMENT_SUM", SumRule},
      {"SOFTMAX", SoftmaxRule},
      {"SUM", SumRule},
      {"UNSORTED_SEGMENT_MAX", ExtremeRule},
      {"UNSORTED_SEGMENT_MIN", ExtremeRule},
      {"UNSORTED_SEGMENT_PROD", ProductRule},
      {"UNSORTED_SEGMENT_SUM", SumRule},
  });
}

}  // namespace circlet::train
