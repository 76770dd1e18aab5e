#include <gmock/gmock.h>

#include <cmath>

#include "cpu/checked_graph.h"
#include "ops/audio/spectrum.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"

namespace circlet::test {
namespace {

using enum DataType;
using testing::ElementsAre;

const std::vector<double> kExtremes = {0,     -0.0, 1,     -1,       0.5,       -2.5, 1e-40, -1e-40,
                                       1e-20, 15,   -15,   88,       -87,       200,  -200,  3e9,
                                       -3e9,  3e38, -3e38, INFINITY, -INFINITY, NAN};

std::vector<Op> UnaryOps() {
  return {Abs{},   Neg{},       Square{},   Sign{},  Floor{},        Ceil{},
          Round{}, Sqrt{},      Rsqrt{},    Exp{},   Log{},          Sin{},
          Cos{},   Erf{},       Relu{},     Relu6{}, Elu{},          Logistic{},
          Tanh{},  ReluN1To1{}, Relu0To1{}, Gelu{},  Gelu{{}, true}, LeakyRelu{{}, 0.2f}};
}

std::vector<Op> BinaryOps() {
  return {Add{},
          Sub{},
          Mul{},
          Div{},
          Maximum{},
          Minimum{},
          SquaredDifference{},
          Prelu{},
          Add{Activation::kRelu6}};
}

std::vector<Op> Comparisons() {
  return {Equal{}, NotEqual{}, Less{}, LessEqual{}, Greater{}, GreaterEqual{}};
}

TEST(CpuElementwise, FunctionsAreAccurate) {
  CheckedGraph g(1);
  for (const double limit : {1e-3, 1.0, 12.0}) {
    const TensorId x = g.Noise({1003}, limit);
    for (const Op& op : UnaryOps()) g.Output(g.Add(op, {x}));
    g.Output(g.Add(HardSwish{}, {x}));
    for (const double power : {2.0, 3.0, 0.7}) g.Output(g.Add(Pow{}, {x, g.Number(power)}));
  }
  g.Check(2e-6);
}

TEST(CpuElementwise, FunctionsAreRightAtExtremeArguments) {
  CheckedGraph g(2);
  for (const double extreme : kExtremes) {
    // The 2 sets the scale of the tolerance where a result vanishes.
    const TensorId x = g.Given(F32({2}, {extreme, 2}));
    for (const Op& op : UnaryOps()) g.Output(g.Add(op, {x}));
    for (const double power : {0.3, -0.3}) g.Output(g.Add(Pow{}, {x, g.Number(power)}));
    g.Output(g.Add(Cast{}, {x}, Type(kInt32)));
  }
  g.Check(1e-5);
}

TEST(CpuElementwise, SinesAreAccurateFarFromZero) {
  CheckedGraph g(11);
  for (const double limit : {500.0, 65000.0, 70000.0}) {
    const TensorId x = g.Noise({2000}, limit);
    g.Output(g.Add(Sin{}, {x}));
    g.Output(g.Add(Cos{}, {x}));
  }
  g.Check(5e-7);
}

TEST(CpuElementwise, AddsManyInputsInTheirOrder) {
  CheckedGraph g(12);
  const TensorId x = g.Noise({3, 700});
  g.Output(g.Add(AddN{}, {x, g.Noise({3, 700}, 1e4), x, g.Noise({3, 700})}));
  g.Check(0);
}

TEST(CpuFourier, TransformsRowsThatAreCroppedOrPadded) {
  CheckedGraph g(13);
  for (const int64_t length : {2, 4, 8, 64, 512}) {
    for (const int64_t width : {length - 1, length, length + 3}) {
      const TensorId x = g.Noise({g.rng.Int(1, 30), 1, width});
      const TensorId bins = g.Add(Rfft2D{}, {x, g.Indices({1, length})}, Type(kComplex64));
      g.Output(bins);
      g.Output(g.Add(ComplexAbs{}, {bins}, Type(kFloat32)));
    }
  }
  g.Check(1e-6);
}

TEST(CpuNormalizations, LocalResponse) {
  CheckedGraph g(14);
  for (const int64_t channels : {1, 5, 48, 67}) {
    for (const int32_t radius : {0, 2, 7}) {
      g.Output(g.Add(LocalResponseNormalization{radius, 2, 0.3f, g.rng.Pick({0.5f, 0.75f, 1.0f})},
                     {g.Noise({1, 9, 11, channels}, 5)}));
    }
  }
  g.Check(2e-6);
}

TEST(CpuElementwise, ArithmeticIsExactForAllPairsOfExtremes) {
  CheckedGraph g(3);
  const int64_t count = std::ssize(kExtremes);
  const TensorId a = g.Given(F32({count, 1}, kExtremes)), b = g.Given(F32({count}, kExtremes));
  for (const Op& op : BinaryOps()) g.Output(g.Add(op, {a, b}));
  for (const Op& op : Comparisons()) g.Output(g.Add(op, {a, b}, Type(kBool)));
  g.Check(0);
}

TEST(CpuElementwise, RandomChainsBroadcastAndStayExact) {
  CheckedGraph g(4);
  const std::vector<Op> ops = BinaryOps();
  for (int i = 0; i < 60; ++i) {
    const Shape shape = i % 15 == 0 ? Shape{3, 11, 1500} : g.RandomShape(0, 5, 5000);
    const auto broadcast = [&] {
      std::vector<int64_t> dims = shape.ToVector();
      for (int64_t& dim : dims) dim = g.rng.Chance(0.4) ? 1 : dim;
      if (!dims.empty() && g.rng.Chance(0.3)) dims.erase(dims.begin());
      return g.Noise(dims);
    };
    std::vector<TensorId> values = {broadcast(), g.Noise(shape)};
    const auto earlier = [&] { return values[g.rng.Int(0, std::ssize(values) - 1)]; };
    for (int64_t n = g.rng.Int(1, 20); n > 0; --n) {
      TensorId a = values.back(), b = g.rng.Chance(0.5) ? earlier() : broadcast();
      if (g.rng.Chance(0.5)) std::swap(a, b);
      values.push_back(g.rng.Chance(0.15)
                           ? g.Add(SelectV2{}, {g.Add(Less{}, {a, b}, Type(kBool)), earlier(), b},
                                   Type(kFloat32))
                           : g.Add(ops[g.rng.Int(0, std::ssize(ops) - 1)], {a, b}));
      if (n == 1 || g.rng.Chance(0.1)) g.Output(values.back());
    }
  }
  g.Check(0);
}

TEST(CpuElementwise, FusesATreeIntoOneStep) {
  CheckedGraph g(5);
  const TensorId x = g.Noise({5, 40});
  const TensorId left = g.Add(Mul{}, {g.Add(Logistic{}, {x}), g.Noise({40})});
  const TensorId right = g.Add(Sub{}, {x, g.Noise({5, 1})});
  g.Output(g.Add(Mul{}, {g.Add(Add{}, {left, right}), right}));
  EXPECT_THAT(g.Steps(), ElementsAre("cpu:elementwise"));
  g.Check();
}

TEST(CpuElementwise, IntegersCastsAndSelections) {
  CheckedGraph g(6);
  for (const DataType type : {kInt32, kInt64}) {
    const TensorId a = g.Given(Random(Type(type, {9, 13}), g.rng, -2e9, 2e9));
    const TensorId b = g.Constant(Random(Type(type, {13}), g.rng, 1, 50));
    for (const Op& op :
         std::vector<Op>{Add{}, Sub{}, Mul{}, Div{}, FloorDiv{}, FloorMod{}, Maximum{}}) {
      g.Output(g.Add(op, {a, b}));
    }
    for (const Op& op : Comparisons()) g.Output(g.Add(op, {a, b}, Type(kBool)));
  }
  const TensorId rows = g.Noise(Type(kBool, {7})), flags = g.Noise(Type(kBool, {7, 7}));
  g.Output(g.Add(LogicalOr{}, {g.Add(LogicalAnd{}, {rows, flags}), g.Add(LogicalNot{}, {rows})}));
  for (const DataType from : {kFloat32, kInt32, kInt64, kInt8, kUint8, kBool}) {
    const TensorType type = Type(from, {7, 7});
    const TensorId x = g.Noise(type);
    g.Output(g.Add(Select{}, {rows, x, g.Noise(type)}, type));
    for (const DataType to : {kFloat32, kInt32, kUint8, kBool}) {
      if (from != to) g.Output(g.Add(Cast{}, {x}, Type(to)));
    }
  }
  g.Check(0);
}

TEST(CpuReductions, OverAnyAxes) {
  CheckedGraph g(7);
  for (int i = 0; i < 50; ++i) {
    const Shape shape = i % 10 == 0 ? Shape{3, 700, 1 + i} : g.RandomShape(1, 5, 3000);
    std::vector<int64_t> axes = {g.rng.Int(-shape.rank(), -1)};
    while (g.rng.Chance(0.5)) axes.push_back(g.rng.Int(0, shape.rank() - 1));
    const TensorId x = g.Given(Random(Type(kFloat32, shape), g.rng, 0.95, 1.05));
    const Reduction options = {.keep_dims = i % 2 == 0};
    for (const Op& op :
         std::vector<Op>{Mean{options}, Sum{options}, ReduceMax{options}, ReduceMin{options}}) {
      g.Output(g.Add(op, {x, g.Indices(axes)}));
    }
    const TensorId any = g.Noise(Type(g.rng.Pick({kFloat32, kInt8, kUint8, kInt32}), shape));
    g.Output(g.Add(ArgMax{}, {any, g.Indices({axes[0]})}, Type(kInt32)));
    g.Output(g.Add(ArgMin{}, {any, g.Indices({axes[0]})}, Type(kInt64)));
  }
  g.Check();
}

TEST(CpuReductions, ExtremesKeepNan) {
  CheckedGraph g(8);
  const TensorId x = g.Given(F32({11, 2}, kExtremes));
  for (const int axis : {0, 1}) {
    g.Output(g.Add(ReduceMax{}, {x, g.Indices({axis})}));
    g.Output(g.Add(ReduceMin{}, {x, g.Indices({axis})}));
    g.Output(g.Add(ArgMax{}, {x, g.Indices({axis})}, Type(kInt32)));
  }
  // Short and long lines, each with another of the values first.
  for (const int64_t side : {21, 43}) {
    std::vector<double> values(side * side);
    for (size_t i = 0; i < values.size(); ++i) values[i] = kExtremes[i % kExtremes.size()];
    const TensorId square = g.Given(F32({side, side}, values));
    for (const Op& op : std::vector<Op>{ArgMax{}, ArgMin{}}) {
      for (const int axis : {0, 1}) g.Output(g.Add(op, {square, g.Indices({axis})}, Type(kInt32)));
    }
  }
  g.Check(0);
}

TEST(CpuNormalizations, OverRowsOfAnyLength) {
  CheckedGraph g(9);
  for (const int64_t cols : {1, 2, 3, 7, 16, 33, 64, 100, 1001}) {
    const Shape shape = {g.rng.Int(1, 3), 19, cols};
    const TensorId x = g.Noise(shape, g.rng.Pick({1, 30, 1000}));
    g.Output(g.Add(Softmax{0.7f}, {x}));
    g.Output(g.Add(LogSoftmax{}, {x}));
    g.Output(g.Add(L2Normalization{}, {x}));
    g.Output(g.Add(RmsNorm{1e-3f}, {x, g.Weights({cols}, 1), g.Weights({1}, 1)}));
    const int64_t each = cols % 2 == 0 ? 1 : cols;
    g.Output(g.Add(InstanceNorm{.activation = Activation::kRelu},
                   {g.Noise({2, 5, 6, cols}), g.Weights({each}, 1), g.Weights({each}, 1)}));
    for (const float scale : {0.003f, 0.1f, 2.0f}) {
      g.Output(g.Add(Softmax{1}, {g.Noise(Type(kInt8, shape, scale, 3))},
                     Type(kInt8, {}, 0x1p-8f, -128)));
      g.Output(g.Add(Softmax{1}, {g.Noise(Type(kUint8, shape, scale, 3))},
                     Type(kUint8, {}, 0x1p-8f, 0)));
    }
  }
  g.Output(g.Add(Softmax{1}, {g.Given(F32({3, 3}, {0, -INFINITY, 1, 3e38, -3e38, 0, 1, NAN, 2}))}));
  g.Output(g.Add(L2Normalization{}, {g.Given(F32({2, 2}, {0, 0, 3, 4}))}));
  g.Check(1e-5);
}

}  // namespace
}  // namespace circlet::test
