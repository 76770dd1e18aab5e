// The kernels for int16, and those that serve every quantized type, against `ref`, bit for bit.

#include <gtest/gtest.h>

#include <cmath>

#include "cpu/quantized_checks.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/nn/resize.h"

namespace circlet::test {
namespace {

using enum DataType;

void UseAnyType(QuantizedGraph& g) { g.dtype = g.rng.Pick({kInt8, kUint8, kInt16}); }

void UseAnyWordLayer(QuantizedGraph& g) {
  g.dtype = kInt16;
  g.wide_bias = g.rng.Pick({kInt64, kInt64, kInt32});
  g.multiplier_spread = g.rng.Pick({1.0f, 14.0f});
}

TEST(Int16Conv, MatchesRef) {
  ExpectSameAsRef(40, [](QuantizedGraph& g, Rng& rng) {
    UseAnyWordLayer(g);
    if (rng.Chance(0.2)) {
      return g.Connected(g.Input({rng.Int(1, 20), rng.Int(1, 900)}), AnyChannels(rng));
    }
    const int64_t groups = rng.Pick({1, 1, 2, 6});
    const TensorId x = g.Input(AnyImage(rng, groups * rng.Int(1, 12)));
    return g.Conv(x, groups * (1 + AnyChannels(rng) / groups / groups), rng.Int(1, 4),
                  rng.Int(1, 4), AnyWindow(rng, g.ShapeOf(x)), groups);
  });
}

TEST(Int16Depthwise, MatchesRef) {
  ExpectSameAsRef(30, [](QuantizedGraph& g, Rng& rng) {
    UseAnyWordLayer(g);
    const TensorId x = g.Input(AnyImage(rng, AnyChannels(rng)));
    return g.Depthwise(x, rng.Int(1, 5), rng.Int(1, 5), AnyWindow(rng, g.ShapeOf(x)),
                       rng.Pick({1, 1, 1, 2}));
  });
}

TEST(Int16Pool, MatchesRef) {
  ExpectSameAsRef(30, [](QuantizedGraph& g, Rng& rng) {
    g.dtype = kInt16;
    const TensorId x = g.Input(AnyImage(rng, AnyChannels(rng)));
    const Pool2D pool = {AnyWindow(rng, g.ShapeOf(x), false), static_cast<int32_t>(rng.Int(1, 5)),
                         static_cast<int32_t>(rng.Int(1, 5)), g.AnyActivation()};
    return g.builder.Add(rng.Pick<Op>({MaxPool2D{pool}, AveragePool2D{pool}}), {x});
  });
}

TEST(QuantizedResize, MatchesRef) {
  ExpectSameAsRef(45, [](QuantizedGraph& g, Rng& rng) {
    UseAnyType(g);
    const int64_t mode = rng.Int(0, 2);
    const TensorId size = g.builder.Constant(Ints({rng.Int(1, 25), rng.Int(1, 25)}));
    return g.builder.Add(ResizeBilinear{{mode == 1, mode == 2}},
                         {g.Input(AnyImage(rng, rng.Int(1, 40))), size});
  });
}

TEST(QuantizedReduction, MatchesRef) {
  ExpectSameAsRef(72, [](QuantizedGraph& g, Rng& rng) {
    UseAnyType(g);
    const TensorId x = g.Input({2, rng.Int(1, 9), rng.Int(1, 9), rng.Pick({3, 16, 45, 300})});
    const TensorId axes = g.builder.Constant(
        rng.Pick({Ints({1, 2}), Ints({3}), Ints({0}), Ints({2, 3}), Ints({1, 3}), Ints({0, 2})}));
    const Reduction how = {rng.Chance(0.5)};
    if (rng.Chance(0.3))
      return g.builder.Add(rng.Pick<Op>({ReduceMax{how}, ReduceMin{how}}), {x, axes});
    return g.builder.Add(rng.Pick<Op>({Mean{how}, Sum{how}}), {x, axes}, g.Activations());
  });
}

// The statistics of a group normalization, and a reduction to one value.
TEST(QuantizedReduction, ThreadsShareFewLongLinesInSlabs) {
  ExpectSameAsRef(6, [](QuantizedGraph& g, Rng& rng) {
    const TensorId x = g.Input({1, rng.Pick({63, 64}), 53, 4, 3});
    const TensorId mean =
        g.builder.Add(Mean{{true}}, {x, g.builder.Constant(Ints({1, 2, 4}))}, g.Activations());
    g.builder.Output(g.builder.Add(SquaredDifference{}, {x, mean}, g.Activations()));
    return g.builder.Add(ReduceMax{}, {x, g.builder.Constant(Ints({0, 1, 2, 3, 4}))});
  });
}

TEST(Int16Chain, RunsABlockAsOneStep) {
  QuantizedGraph g(1);
  g.dtype = kInt16;
  const TensorId x = g.Depthwise(g.Padded(g.Conv(g.Input({1, 150, 60, 2}), 64, 1, 1), 2), 3, 3);
  g.builder.Output(g.builder.Add(MaxPool2D{{{Padding::kSame, 2, 2}, 3, 3}}, {x}));
  const Model model = g.builder.Build();
  EXPECT_EQ(StepsOf(model, On("cpu")).size(), 1);
  EXPECT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, g.rng), 0), "");
}

TEST(QuantizedArgExtreme, FindsTheFirstOfEqualValues) {
  ExpectSameAsRef(30, [](QuantizedGraph& g, Rng& rng) {
    UseAnyType(g);
    const TensorId x = g.Input({rng.Pick({5, 150}), rng.Pick({3, 21, 200})});
    return g.builder.Add(rng.Pick<Op>({ArgMax{}, ArgMin{}}),
                         {x, g.builder.Constant(Ints({rng.Int(0, 1)}))}, Type(kInt64));
  });
}

TEST(QuantizedSoftmax, MatchesRef) {
  ExpectSameAsRef(24, [](QuantizedGraph& g, Rng& rng) {
    UseAnyType(g);
    const TensorType output = g.dtype == kInt16 ? Type(kInt16, {}, 0x1p-15f, 0)
                                                : Type(g.dtype, {}, 0x1p-8f, RangeOf(g.dtype).min);
    return g.builder.Add(Softmax{1},
                         {g.Input({rng.Pick({1, 7, 67, 150}), rng.Pick({1, 3, 16, 133})})}, output);
  });
}

// Nearly equal values give the largest sums, and so the longest shifts.
TEST(QuantizedSoftmax, MatchesRefOnLongFlatRows) {
  for (const int64_t cols : {300, 600, 4095, 4096}) {
    QuantizedGraph g(1);
    const TensorId x = g.builder.Input(Type(kInt8, {5, cols}, cols < 1000 ? 0.004f : 1e-7f, 3));
    g.builder.Output(g.builder.Add(Softmax{1}, {x}, Type(kInt8, {}, 0x1p-8f, -128)));
    const Model model = g.builder.Build();
    EXPECT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, g.rng), 0), "") << cols;
  }
}

TEST(QuantizedLanes, BinaryOperatorsBroadcastLikeRef) {
  ExpectSameAsRef(70, [](QuantizedGraph& g, Rng& rng) {
    UseAnyType(g);
    const Activation activation = g.AnyActivation();
    Op op = rng.Pick<Op>({Prelu{}, SquaredDifference{}});
    if (g.dtype == kInt16 && rng.Chance(0.7)) {
      op = rng.Pick<Op>({Add{activation}, Sub{activation}, Mul{activation}});
    }
    const Shape full = AnyImage(rng, AnyChannels(rng));
    const Shape other = rng.Pick({full, Shape{full[3]}, full.With(3, 1)});
    return g.builder.Add(op, {g.Input(full), g.Input(other)}, g.Activations());
  });
}

// Long tensors go through a table, and short ones through the formula.
TEST(Int16Unary, MatchesRef) {
  ExpectSameAsRef(24, [](QuantizedGraph& g, Rng& rng) {
    g.dtype = kInt16;
    const TensorId x = g.Input({rng.Pick({77, 5001})});
    const TensorId gate =
        g.builder.Add(rng.Pick<Op>({Logistic{}, Tanh{}}), {x}, Type(kInt16, {}, 0x1p-15f, 0));
    const TensorId y = g.builder.Add(Mul{}, {x, gate}, g.Activations());
    const Op op = rng.Pick<Op>(
        {Relu{}, Relu6{}, LeakyRelu{{}, 0.2f}, LeakyRelu{{}, -0.5f}, Quantize{}, Abs{}});
    return g.builder.Add(op, {y}, g.Activations());
  });
}

TEST(Int16Conversion, RoundsTiesAndSaturatesLikeRef) {
  std::vector<double> values = {INFINITY, -INFINITY, NAN, 1e30, -1e30};
  for (int i = -70000; i <= 70000; i += 97) {
    const float tie = static_cast<float>(i) / 8;
    values.insert(values.end(), {std::nextafter(tie, -1e9f), tie, std::nextafter(tie, 1e9f)});
  }
  const Value input = F32({std::ssize(values)}, values);
  GraphBuilder builder;
  const TensorId words =
      builder.Add(Quantize{}, {builder.Input(input.type)}, Type(kInt16, {}, 0.25f, 0));
  builder.Output(builder.Add(Dequantize{}, {words}, Type(kFloat32)));
  for (const TensorType& type : {Type(kInt8, {}, 50, -7), Type(kUint8, {}, 64, 200)}) {
    const TensorId bytes = builder.Add(Quantize{}, {words}, type);
    builder.Output(builder.Add(Quantize{}, {bytes}, Type(kInt16, {}, 0.3f, 0)));
  }
  const Model model = builder.Build();
  EXPECT_EQ(NodesByBackend(model, On("cpu")).count("ref"), 0);
  EXPECT_EQ(DifferenceOnEveryIsa(model, {input}, 0), "");
}

TEST(QuantizedFullyConnected, TakesWeightsThatAreNotConstant) {
  ExpectSameAsRef(12, [](QuantizedGraph& g, Rng& rng) {
    const int64_t depth = rng.Int(1, 70), columns = AnyChannels(rng);
    const TensorId x = g.Input({2, rng.Int(1, 9), depth});
    const TensorId weights =
        g.builder.Input(Type(g.dtype, {columns, depth}, 0.002f, g.dtype == kInt8 ? 0 : 120));
    const TensorType bias = Type(kInt32, {columns}, g.builder.TypeOf(x).scale() * 0.002f, 0);
    return g.builder.Add(FullyConnected{g.AnyActivation()},
                         {x, weights, g.builder.Constant(Random(bias, rng, -9000, 9000))},
                         g.Activations());
  });
}

}  // namespace
}  // namespace circlet::test
