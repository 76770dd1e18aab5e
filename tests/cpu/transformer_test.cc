#include <gmock/gmock.h>

#include "cpu/checked_graph.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/join.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"

namespace circlet::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

class Formulas : public CheckedGraph {
 public:
  explicit Formulas(const Shape& shape = {2, 37, 37})
      : CheckedGraph(1),
        x(Noise(shape, 3)),
        gamma(Weights({shape.back()}, 1)),
        beta(Weights({shape.back()}, 1)) {}

  TensorId Plus(TensorId a, TensorId b) { return Add(circlet::Add{}, {a, b}); }
  TensorId Minus(TensorId a, TensorId b) { return Add(Sub{}, {a, b}); }
  TensorId Times(TensorId a, TensorId b) { return Add(Mul{}, {a, b}); }
  TensorId Average(TensorId a, int axis = -1, bool keep = true) {
    return Add(Mean{{keep}}, {a, Indices({axis})});
  }
  TensorId InverseRoot(TensorId a) { return Add(Rsqrt{}, {Plus(a, Number(1e-2))}); }

  void ExpectOneStep(TensorId result, const std::string& step) {
    Output(result);
    EXPECT_THAT(Steps(), ElementsAre(step));
    Check(1e-5);
  }
  void ExpectNoStep(TensorId result, const std::string& step) {
    Output(result);
    EXPECT_THAT(Steps(), Not(Contains(step)));
    Check();
  }

  TensorId x, gamma, beta;
};

TEST(CpuFormulas, LayerNormAsKerasWritesIt) {
  Formulas g({3, 70, 385});
  const TensorId mean = g.Average(g.x);
  const TensorId factor =
      g.Times(g.InverseRoot(g.Average(g.Add(SquaredDifference{}, {g.x, mean}))), g.gamma);
  g.ExpectOneStep(g.Plus(g.Times(g.x, factor), g.Minus(g.beta, g.Times(mean, factor))),
                  "cpu:row_norm");
}

TEST(CpuFormulas, LayerNormWithSumsReshapesAndADivision) {
  Formulas g;
  const auto mean = [&](TensorId a) {
    const TensorId sum = g.Add(Sum{}, {a, g.Indices({2})});
    return g.Add(Reshape{{2, 37, 1}}, {g.Times(sum, g.Number(1.0 / 37))});
  };
  const TensorId centered = g.Minus(g.x, mean(g.x));
  const TensorId variance = mean(g.Add(Pow{}, {centered, g.Number(2)}));
  const TensorId deviation = g.Add(Sqrt{}, {g.Plus(variance, g.Number(1e-2))});
  g.ExpectOneStep(g.Plus(g.Times(g.Add(Div{}, {centered, deviation}), g.gamma), g.beta),
                  "cpu:row_norm");
}

TEST(CpuFormulas, RmsNorm) {
  Formulas g;
  const TensorId standard = g.Times(g.x, g.InverseRoot(g.Average(g.Times(g.x, g.x))));
  g.ExpectOneStep(g.Times(g.gamma, standard), "cpu:row_norm");
}

TEST(CpuFormulas, LeavesOtherAxesAlone) {
  Formulas across;
  const TensorId squares = across.Add(Square{}, {across.x});
  across.ExpectNoStep(across.Times(across.x, across.InverseRoot(across.Average(squares, 1))),
                      "cpu:row_norm");
  // Without its last axis, a row's mean meets a column.
  Formulas g({37, 37});
  const TensorId means = g.Average(g.Add(Square{}, {g.x}), -1, /*keep=*/false);
  g.ExpectNoStep(g.Times(g.x, g.InverseRoot(means)), "cpu:row_norm");
}

TEST(CpuFormulas, KeepsAnInnerValueThatIsNeeded) {
  Formulas g;
  const TensorId factor = g.InverseRoot(g.Average(g.Times(g.x, g.x)));
  g.Output(factor);
  g.ExpectNoStep(g.Times(g.x, factor), "cpu:row_norm");
}

// A reshape keeps element-wise nodes from sharing a step, unless they are raised to one operator.
TensorId OnePlus(Formulas& g, TensorId gate) {
  return g.Plus(g.Add(Reshape{{1, 2, 37, 37}}, {gate}), g.Number(1));
}

TensorId TanhGelu(Formulas& g, double cubic) {
  const TensorId cube = g.Times(g.Add(Pow{}, {g.x, g.Number(3)}), g.Number(cubic));
  const TensorId gate = g.Add(Tanh{}, {g.Times(g.Plus(g.x, cube), g.Number(0.7978845608))});
  return g.Times(g.x, g.Add(Reshape{{2, 37, 37}}, {g.Times(OnePlus(g, gate), g.Number(0.5))}));
}

TEST(CpuFormulas, Gelu) {
  Formulas by_tanh, other, g;
  by_tanh.ExpectOneStep(TanhGelu(by_tanh, 0.044715), "cpu:elementwise");
  other.Output(TanhGelu(other, 0.05));
  EXPECT_GT(other.Steps().size(), 1);
  other.Check();
  const TensorId half = g.Times(g.Number(0.5), g.x);
  const TensorId gate = g.Add(Erf{}, {g.Add(Div{}, {g.x, g.Number(1.41421356)})});
  g.ExpectOneStep(g.Times(half, g.Add(Reshape{{2, 37, 37}}, {OnePlus(g, gate)})),
                  "cpu:elementwise");
}

TEST(CpuFormulas, RopeAsTransformersWritesIt) {
  for (const int64_t negated : {20, 0}) {
    Formulas g({1, 3, 5, 40});
    const auto half = [&](int64_t begin) {
      return g.Add(Slice{}, {g.x, g.Indices({0, 0, 0, begin}), g.Indices({1, 3, 5, 20})});
    };
    const TensorId crossed =
        g.Add(Concatenation{-1}, {g.Times(half(negated), g.Number(-1)), half(20 - negated)});
    const TensorId result =
        g.Plus(g.Times(g.x, g.Noise({1, 1, 5, 40})), g.Times(crossed, g.Noise({1, 1, 5, 40})));
    negated == 20 ? g.ExpectOneStep(result, "cpu:rotary") : g.ExpectNoStep(result, "cpu:rotary");
  }
}

TEST(CpuFormulas, GatedProjections) {
  Formulas g;
  const auto project = [&] { return g.Add(FullyConnected{}, {g.x, g.Weights({50, 37}, 37)}); };
  const TensorId gate = project();
  g.Output(g.Times(project(), g.Times(gate, g.Add(Logistic{}, {gate}))));
  EXPECT_THAT(g.Steps(), Contains("cpu:gated_product"));
  g.Check();
}

TEST(CpuAttention, SkipsHiddenKeysUnlessAQuerySeesNone) {
  for (const int64_t queries : {1, 9}) {
    for (const int64_t first_sees : {21, 0}) {
      CheckedGraph g(1);
      std::vector<double> mask(queries * 70);
      for (int64_t i = 0; i < queries * 70; ++i) mask[i] = i % 70 < first_sees + i / 70 ? 0 : -2e38;
      const TensorId scores =
          g.Add(BatchMatMul{.adj_y = true}, {g.Noise({2, queries, 16}), g.Noise({2, 70, 16})});
      const TensorId weights =
          g.Add(Softmax{1}, {g.Add(circlet::Add{}, {scores, g.Given(F32({queries, 70}, mask))})});
      g.Output(g.Add(BatchMatMul{.adj_y = true}, {weights, g.Noise({2, 16, 70})}));
      EXPECT_THAT(g.Steps(), ElementsAre("cpu:attention"));
      g.Check(1e-5);
    }
  }
}

// Heads come from [batch, tokens, heads, depth] through a transpose, or are given as they are.
TEST(CpuAttention, IsOneStepInEverySpelling) {
  for (int seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    CheckedGraph g(seed);
    const int64_t batch = g.rng.Int(1, 2), heads = g.rng.Int(2, 4), depth = g.rng.Pick({5, 16, 40});
    const int64_t queries = g.rng.Pick({1, 3, 7, 61}), keys = g.rng.Pick({2, 9, 130});
    const bool flat = g.rng.Chance(0.3);  // The batch and the heads share an axis.
    const int64_t key_heads = !flat && g.rng.Chance(0.2) ? 1 : heads;
    const auto operand = [&](int64_t count, int64_t tokens, bool swapped) {
      const int64_t rows = swapped ? depth : tokens, cols = swapped ? tokens : depth;
      TensorId x = g.rng.Chance(0.3) || tokens == 1
                       ? g.Noise({batch, count, rows, cols})
                       : g.Add(Transpose{}, {g.Noise({batch, tokens, count, depth}),
                                             g.Indices({0, 2, swapped ? 3 : 1, swapped ? 1 : 3})});
      if (!flat) return x;
      return g.Add(Reshape{{batch * count, rows, cols}}, {x});
    };
    const bool keys_swapped = g.rng.Chance(0.5), values_swapped = g.rng.Chance(0.3);
    const TensorId query = operand(heads, queries, false),
                   key = operand(key_heads, keys, keys_swapped);
    TensorId x = g.Add(BatchMatMul{.adj_y = !keys_swapped}, {query, key});
    if (flat) x = g.Add(Reshape{{batch, heads, queries, keys}}, {x});
    x = g.rng.Chance(0.5) ? g.Add(Mul{}, {x, g.Number(0.3)}) : g.Add(Div{}, {x, g.Number(0.5)});
    if (g.rng.Chance(0.6)) {
      x = g.Add(
          Add{},
          {x,
           g.Noise(g.rng.Pick<Shape>({{keys}, {batch, 1, queries, keys}, {heads, 1, keys}}), 9)});
    }
    x = g.Add(Softmax{1}, {x});
    if (flat) x = g.Add(Reshape{{batch * heads, queries, keys}}, {x});
    x = g.Add(BatchMatMul{.adj_y = values_swapped}, {x, operand(key_heads, keys, values_swapped)});
    if (flat) x = g.Add(Reshape{{batch, heads, queries, depth}}, {x});
    g.Output(g.Add(Transpose{}, {x, g.Indices({0, 2, 1, 3})}));
    EXPECT_THAT(g.Steps(), ElementsAre("cpu:attention"));
    g.Check(1e-5);
  }
}

}  // namespace
}  // namespace circlet::test
