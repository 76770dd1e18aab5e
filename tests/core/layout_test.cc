#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <vector>

#include "core/models.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;

int64_t TransposesIn(const Model& model) {
  const std::vector<std::string> steps = StepsOf(model, On("ref"));
  return std::count(steps.begin(), steps.end(), "ref:TRANSPOSE");
}

TEST(Layout, TransposesMergeAndCancelAcrossAxesOfSizeOne) {
  const auto steps = [](const std::vector<int64_t>& second) {
    GraphBuilder g;
    TensorId x = g.Add(Transpose{}, {g.Input(Floats({2, 3, 4})), g.Constant(Ints({1, 2, 0}))});
    if (second.size() == 4) x = g.Add(Reshape{}, {x, g.Constant(Ints({3, 1, 4, 2}))});
    g.Output(g.Add(Neg{}, {g.Add(Transpose{}, {x, g.Constant(Ints(second))})}));
    return StepsOf(g.Build(), On("ref"));
  };
  EXPECT_THAT(steps({2, 0, 1}), ElementsAre("ref:NEG"));
  EXPECT_THAT(steps({3, 0, 2, 1}), ElementsAre("ref:NEG"));
  EXPECT_THAT(steps({1, 2, 0}), ElementsAre("ref:TRANSPOSE", "ref:NEG"));
}

TEST(Layout, AChannelShuffleIsOneTranspose) {
  GraphBuilder g;
  const auto ints = [&](const std::vector<int64_t>& values) { return g.Constant(Ints(values)); };
  TensorId x = g.Add(Transpose{}, {g.Input(Floats({1, 2, 1, 6})), ints({0, 3, 1, 2})});
  x = g.Add(Transpose{}, {g.Add(Reshape{}, {x, ints({1, 2, 3, 2, 1})}), ints({0, 2, 1, 3, 4})});
  g.Output(g.Add(Transpose{}, {g.Add(Reshape{}, {x, ints({1, 6, 2, 1})}), ints({0, 2, 3, 1})}));
  EXPECT_EQ(TransposesIn(g.Build()), 1);
  EXPECT_THAT(RunModel(g.Build(), {F32({1, 2, 1, 6}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})}),
              ElementsAre(F32({1, 2, 1, 6}, {0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11})));
}

TEST(Layout, TransposesCancelAroundANormAPadAndAConcatenation) {
  GraphBuilder g;
  const auto ints = [&](const std::vector<int64_t>& values) { return g.Constant(Ints(values)); };
  const TensorId x = g.Add(Transpose{}, {g.Input(Floats({1, 4, 5, 3})), ints({0, 3, 1, 2})});
  const TensorId centered = g.Add(Sub{}, {x, g.Add(Mean{{true}}, {x, ints({2, 3})})});
  const TensorId scaled = g.Add(Mul{}, {centered, g.Constant(F32({3, 1, 1}, {1, 2, 3}))});
  const TensorId padded = g.Add(Pad{}, {g.Add(Concatenation{1}, {scaled, x}),
                                        g.Constant(I32({4, 2}, {0, 0, 0, 0, 1, 1, 2, 2}))});
  g.Output(g.Add(Transpose{}, {padded, ints({0, 2, 3, 1})}));
  EXPECT_EQ(TransposesIn(g.Build()), 0);
}

// With `hidden`, each permutation is an input, so that the passes leave its transpose alone.
class RandomLayouts {
 public:
  RandomLayouts(uint64_t seed, bool hidden) : rng_(seed), hidden_(hidden) {
    const TensorType type = Floats({rng_.Int(1, 2), rng_.Int(1, 3), 4, 2});
    inputs.push_back(Whole(type.shape));
    std::vector<int64_t> order = {0, 1, 2, 3}, inverse(4);
    for (int i = 3; i > 0; --i) std::swap(order[i], order[rng_.Int(0, i)]);
    for (int i = 0; i < 4; ++i) inverse[order[i]] = i;
    TensorId x = Transposed(g.Input(type), order);
    for (int64_t nodes = rng_.Int(1, 6); nodes > 0; --nodes) {
      x = Next(x);
      if (rng_.Chance(0.1)) g.Output(x);
      if (rng_.Chance(0.2))
        x = Transposed(Transposed(x, inverse), rng_.Chance(0.5) ? order : inverse);
    }
    if (rng_.Chance(0.3)) g.Output(g.Add(Sum{}, {x, Constant({rng_.Int(-4, 3), rng_.Int(0, 3)})}));
    if (rng_.Chance(0.5)) {
      x = g.Add(Reshape{}, {x, Constant(g.TypeOf(x).shape.Inserting(4, 1).ToVector())});
      inverse.insert(inverse.begin() + rng_.Int(0, 4), 4);
    }
    x = Transposed(x, inverse);
    while (rng_.Chance(0.4)) x = Shuffled(x);
    g.Output(x);
  }

  GraphBuilder g;
  std::vector<Value> inputs;

 private:
  // Small whole numbers, whose sums are exact in any order.
  Value Whole(const Shape& shape) {
    std::vector<double> values(shape.elements());
    for (double& value : values) value = static_cast<double>(rng_.Int(-3, 3));
    return F32(shape, values);
  }

  TensorId Constant(const std::vector<int64_t>& values) { return g.Constant(Ints(values)); }

  TensorId Transposed(TensorId x, const std::vector<int64_t>& order) {
    const TensorId result = g.Add(Transpose{}, {x, Constant(order)});
    if (hidden_) {
      const TensorId input = g.Input(inputs.emplace_back(Ints(order)).type);
      g.subgraph().nodes.back().inputs[1] = input;
    }
    return result;
  }

  // Regroups the elements as three axes, and swaps two of them.
  TensorId Shuffled(TensorId x) {
    const int64_t count = g.TypeOf(x).elements();
    const int64_t a = std::gcd(count, rng_.Int(1, 12)), b = std::gcd(count / a, rng_.Int(1, 12));
    x = g.Add(Reshape{}, {x, Constant({a, b, count / a / b})});
    return rng_.Chance(0.5) ? Transposed(x, {0, 2, 1}) : Transposed(x, {1, 0, 2});
  }

  TensorId Next(TensorId x) {
    const Shape shape = g.TypeOf(x).shape;
    const auto axis = static_cast<int32_t>(rng_.Int(0, 3));
    const auto only = [&](int64_t value, int64_t rest) {
      std::vector<int64_t> values(4, rest);
      values[axis] = value;
      return Constant(values);
    };
    switch (rng_.Int(0, 6)) {
      case 0:
        return g.Add(Sub{}, {x, g.Add(ReduceMax{{true}}, {x, Constant({axis - 4})})});
      case 1:
        return g.Add(Mul{}, {x, g.Constant(Whole({shape[2], 1}))});
      case 2:
        return g.Add(Concatenation{axis - 4}, {x, g.Add(Neg{}, {x})});
      case 3:
        return g.Add(Pad{}, {x, g.Constant(I32({4, 2}, {0, 1, 0, 0, 2, 0, 1, 1}))});
      case 4:
        return g.Add(Slice{}, {x, only(shape[axis] / 2, 0), only(1, -1)});
      case 5:
        return g.Add(StridedSlice{.begin_mask = 1 << axis, .end_mask = 15},
                     {x, only(1, 0), only(0, 0), only(-2, 1)});
      default:
        if (shape[axis] % 2 != 0) return x;
        return g.AddMany(Split{2}, {g.Constant(I32({}, {1.0 * axis})), x},
                         {Floats({}), Floats({})})[1];
    }
  }

  Rng rng_;
  bool hidden_;
};

TEST(Layout, ResultsAreThoseOfTheTransposesAsWritten) {
  int64_t written = 0, left = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const RandomLayouts plain(seed, true), open(seed, false);
    Session reference{CompiledModel(plain.g.Build(), On("ref"))};
    Session session{CompiledModel(open.g.Build(), On("ref"))};
    const std::vector<Value> expected = RunSession(reference, plain.inputs);
    const std::vector<Value> actual = RunSession(session, open.inputs);
    for (size_t i = 0; i < expected.size(); ++i)
      ASSERT_EQ(Difference(actual[i], expected[i], 0), "") << seed;
    written += std::ssize(plain.inputs) - 1;
    left += TransposesIn(open.g.Build());
  }
  EXPECT_LT(left, written / 2);
}

}  // namespace
}  // namespace circlet::test
