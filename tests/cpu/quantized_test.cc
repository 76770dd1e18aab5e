// The quantized kernels against `ref`, bit for bit, on seeded graphs.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "cpu/quantized_checks.h"
#include "ops/math/conversion.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/nn/resize.h"
#include "ops/tensor/join.h"
#include "ops/tensor/slice.h"

namespace circlet::test {
namespace {

using ::testing::ElementsAre;

TEST(QuantizedConv, MatchesRefOnAnyWindow) {
  ExpectSameAsRef(60, [](QuantizedGraph& g, Rng& rng) {
    const int64_t groups = rng.Pick({1, 1, 1, 2, 3});
    TensorId x = g.Input(AnyImage(rng, groups * rng.Int(1, 20)));
    if (rng.Chance(0.3)) x = g.Padded(x, 4);
    return g.Conv(x, groups * (1 + AnyChannels(rng) / groups), rng.Int(1, 5), rng.Int(1, 5),
                  AnyWindow(rng, g.ShapeOf(x)), groups);
  });
}

TEST(QuantizedConv, MatchesRefOnThreeByThree) {
  ExpectSameAsRef(24, [](QuantizedGraph& g, Rng& rng) {
    const TensorId x = g.Input({1, rng.Int(5, 18), rng.Int(5, 18), rng.Pick({3, 16, 24, 34, 64})});
    return g.Conv(x, rng.Pick({8, 16, 40, 72}), 3, 3,
                  {rng.Pick({Padding::kSame, Padding::kValid})});
  });
}

TEST(QuantizedConv, MatchesRefWhenSumsAreAsLargeAsTheyCanBe) {
  for (const double weight : {-128, 127}) {
    GraphBuilder builder;
    const TensorType image = Type(DataType::kInt8, {1, 8, 8, 64}, 1, -128);
    const TensorType filter = Type(DataType::kInt8, {32, 3, 3, 64}, 1, 0);
    const Value weights = Make(filter, std::vector(filter.elements(), weight));
    builder.Output(builder.Add(Conv2D{}, {builder.Input(image), builder.Constant(weights)},
                               Type(DataType::kInt8, {}, 150000, 0)));
    EXPECT_EQ(
        DifferenceOnEveryIsa(builder.Build(), {Make(image, std::vector(image.elements(), 127.0))}),
        "");
  }
}

// Without VNNI, the few inputs that could saturate a byte multiply take a path of their own.
TEST(QuantizedConv, MatchesRefWhenFewInputsAreLarge) {
  for (int seed = 0; seed < 12; ++seed) {
    QuantizedGraph g(seed);
    const double lowest = RangeOf(g.dtype).min;
    const TensorType image =
        Type(g.dtype, {1, 21, 13, 4 * g.rng.Int(2, 12)}, 0.02f, RangeOf(g.dtype).min);
    const int64_t size = g.rng.Pick({1, 3});
    g.builder.Output(g.Conv(g.builder.Input(image), AnyChannels(g.rng), size, size,
                            AnyWindow(g.rng, image.shape)));
    const Value input = Random(image, g.rng, lowest, lowest + 128 + 4 * seed);
    ASSERT_EQ(DifferenceOnEveryIsa(g.builder.Build(), {input}), "") << "seed " << seed;
  }
}

// Sums of up to 2^24 pass through every step of the output, where a bit lost in the multiplier
// shows.
TEST(QuantizedConv, StepsAtTheSameSumsAsRef) {
  constexpr int64_t kChannels = 512;
  const TensorType image = Type(DataType::kInt8, {1, 16, 16, 1}, 1, 0);
  std::vector<double> every_byte;
  for (int i = -128; i < 128; ++i) every_byte.push_back(i);
  Rng rng(1);
  for (int exponent = -17; exponent < 0; ++exponent) {
    std::vector<float> scales;
    std::vector<double> biases;
    for (int64_t c = 0; c < kChannels; ++c) {
      scales.push_back(std::ldexp(rng.Real(0.45f, 0.89f), exponent));
      biases.push_back(
          std::round((static_cast<double>(rng.Int(-128, 126)) + 0.5) * 0.9f / scales.back()));
    }
    GraphBuilder builder;
    const Value ones = Make(PerChannel(DataType::kInt8, {kChannels, 1, 1, 1}, scales, 0),
                            std::vector(kChannels, 1.0));
    const Value bias = Make(PerChannel(DataType::kInt32, {kChannels}, scales, 0), biases);
    builder.Output(builder.Add(
        Conv2D{}, {builder.Input(image), builder.Constant(ones), builder.Constant(bias)},
        Type(DataType::kInt8, {}, 0.9f, 0)));
    ASSERT_EQ(DifferenceOnEveryIsa(builder.Build(), {Make(image, every_byte)}), "") << exponent;
  }
}

TEST(QuantizedConv, RoundsLikeRefWithMultipliersFromTinyToAboveOne) {
  ExpectSameAsRef(24, [](QuantizedGraph& g, Rng& rng) {
    g.multiplier_spread = rng.Pick({9, 12});
    const TensorId x = g.Input({1, 9, 9, rng.Int(1, 40)});
    return rng.Chance(0.5) ? g.Conv(x, 50, 1, 1) : g.Depthwise(x, 1, 2);
  });
}

// A multiplier that is a power of two makes both roundings meet exact ties.
TEST(QuantizedConv, BreaksTiesLikeRef) {
  std::vector<float> scales;
  for (int exponent = -34; exponent <= 2; ++exponent) scales.push_back(std::ldexp(1.f, exponent));
  const TensorType filter = PerChannel(DataType::kInt8, {std::ssize(scales), 1, 1, 1}, scales, 0);
  const TensorType image = Type(DataType::kInt8, {1, 32, 32, 1}, 1, 3);
  for (const Activation activation : {Activation::kNone, Activation::kRelu}) {
    GraphBuilder builder;
    const Value ones = Make(filter, std::vector(scales.size(), 1.0));
    builder.Output(
        builder.Add(Conv2D{{}, activation}, {builder.Input(image), builder.Constant(ones)}));
    Rng rng(1);
    EXPECT_EQ(DifferenceOnEveryIsa(builder.Build(), {Random(image, rng)}), "");
  }
}

TEST(QuantizedDepthwise, MatchesRefOnAnyWindow) {
  ExpectSameAsRef(90, [](QuantizedGraph& g, Rng& rng) {
    const int64_t multiplier = rng.Pick({1, 1, 1, 1, 1, 2, 8});
    TensorId x = g.Input(AnyImage(rng, multiplier > 1 ? rng.Int(1, 4) : AnyChannels(rng)));
    if (rng.Chance(0.3)) x = g.Padded(x, 4);
    const bool usual = rng.Chance(0.5);
    return g.Depthwise(x, usual ? 3 : rng.Int(1, 5), usual ? 3 : rng.Int(1, 5),
                       AnyWindow(rng, g.ShapeOf(x)), multiplier);
  });
}

TEST(QuantizedFullyConnected, MatchesRef) {
  ExpectSameAsRef(45, [](QuantizedGraph& g, Rng& rng) {
    const int64_t rows = rng.Pick({int64_t{1}, rng.Int(2, 9), rng.Int(10, 130)});
    return g.Connected(g.Input({rows, rng.Pick({AnyChannels(rng), 4 * rng.Int(40, 100)})}),
                       AnyChannels(rng));
  });
}

// Weights are packed once, for the first shape.
TEST(QuantizedFullyConnected, MatchesRefWhenResizedToFewerRows) {
  QuantizedGraph g(1);
  const TensorId x = g.Input({40, 256});
  TensorType type = g.builder.TypeOf(x);
  g.builder.Output(g.Connected(x, 48));
  const Model model = g.builder.Build();
  Session ref(CompiledModel(model, On("ref")));
  for (const cpu::Isa isa : cpu::MachineIsas()) {
    const IsaCap cap(isa);
    Session session(CompiledModel(model, On("cpu")));
    for (const int64_t rows : {40, 17, 15, 2, 1}) {
      type.shape = {rows, 256};
      const Value input = Random(type, g.rng);
      EXPECT_EQ(Difference(RunSession(session, {input})[0], RunSession(ref, {input})[0], 0), "")
          << cpu::IsaName(isa) << ", " << rows << " rows";
    }
  }
}

TEST(QuantizedFullyConnected, MatchesRefWithInt4Weights) {
  ExpectSameAsRef(4, [](QuantizedGraph& g, Rng& rng) {
    g.dtype = DataType::kInt8;
    g.signed_weights = DataType::kInt4;
    return g.Connected(g.Input({5, 2 * AnyChannels(rng)}), AnyChannels(rng));
  });
  // So many weights stay four bits wide.
  for (const int64_t rows : {1, 7, 20}) {
    ExpectSameAsRef(1, [rows](QuantizedGraph& g, Rng&) {
      g.dtype = DataType::kInt8;
      g.signed_weights = DataType::kInt4;
      return g.Connected(g.Input({rows, 160}), 261);
    });
  }
}

TEST(QuantizedBatchMatMul, MatchesRefWithEitherOperandTransposedOrBroadcast) {
  ExpectSameAsRef(40, [](QuantizedGraph& g, Rng& rng) {
    g.dtype = DataType::kInt8;
    const BatchMatMul op = {rng.Chance(0.3), rng.Chance(0.5)};
    const int64_t rows = rng.Int(1, 40), depth = AnyChannels(rng), columns = AnyChannels(rng);
    const int64_t lefts = rng.Pick({1, 3}), rights = rng.Pick({1, 3});
    const TensorId left = g.Input(op.adj_x ? Shape{lefts, depth, rows} : Shape{lefts, rows, depth});
    const TensorType type =
        g.Activations(op.adj_y ? Shape{rights, columns, depth} : Shape{rights, depth, columns});
    const TensorId right =
        rng.Chance(0.5) ? g.builder.Input(type) : g.builder.Constant(Random(type, rng));
    return g.builder.Add(op, {left, right},
                         Type(g.dtype, {}, 0.02f * static_cast<float>(depth + 10), 5));
  });
}

TEST(QuantizedTransposeConv, MatchesRef) {
  ExpectSameAsRef(40, [](QuantizedGraph& g, Rng& rng) {
    if (rng.Chance(0.3)) g.dtype = DataType::kInt16;
    const Window window = {rng.Pick({Padding::kSame, Padding::kValid}), Step(rng), Step(rng)};
    const Shape input = AnyImage(rng, rng.Int(1, 20));
    const int64_t height = rng.Int(2, 5), width = rng.Int(2, 5);
    const Shape output = window.SpreadShape(input, height, width, rng.Int(1, 20));
    return g.Transposed(g.Input(input), output, height, width, window);
  });
}

TEST(QuantizedTransposeConv, MatchesRefWhereTheOutputHasAnySize) {
  ExpectSameAsRef(40, [](QuantizedGraph& g, Rng& rng) {
    const Window window = {rng.Pick({Padding::kSame, Padding::kValid}), Step(rng), Step(rng)};
    const Shape output = {2, rng.Int(1, 12), rng.Int(1, 12), 3};
    return g.Transposed(g.Input({2, 4, 4, 5}), output, rng.Int(2, 3), 2, window);
  });
}

TEST(QuantizedPool, MatchesRef) {
  ExpectSameAsRef(50, [](QuantizedGraph& g, Rng& rng) {
    TensorId x = g.Input(AnyImage(rng, AnyChannels(rng)));
    const bool pads = rng.Chance(0.3) && g.builder.TypeOf(x).zero_point() == RangeOf(g.dtype).min;
    if (pads) x = g.Padded(x, 4);
    const Pool2D pool = {AnyWindow(rng, g.ShapeOf(x), false), static_cast<int32_t>(rng.Int(1, 5)),
                         static_cast<int32_t>(rng.Int(1, 5)), g.AnyActivation()};
    return pads || rng.Chance(0.4) ? g.builder.Add(MaxPool2D{pool}, {x})
                                   : g.builder.Add(AveragePool2D{pool}, {x});
  });
}

TEST(QuantizedPool, AveragesAVeryLargeWindow) {
  ExpectSameAsRef(2, [](QuantizedGraph& g, Rng&) {
    return g.builder.Add(AveragePool2D{{{Padding::kValid}, 190, 190}}, {g.Input({1, 190, 191, 3})});
  });
}

Op AnyBinary(QuantizedGraph& g) {
  const Activation activation = g.AnyActivation();
  return g.rng.Pick<Op>({Add{activation}, Sub{activation}, Mul{activation}});
}

// The sum's estimate is wrong for about one pair in ten thousand, so every pair is tried.
TEST(QuantizedBinary, MatchesRefOnEveryPairOfBytes) {
  std::vector<double> values;
  for (int seed = 0; seed < 36; ++seed) {
    QuantizedGraph g(seed);
    values.clear();
    for (int i = 0; i < 256; ++i) values.push_back(RangeOf(g.dtype).min + i);
    const auto type = [&](const Shape& shape) {
      const float power = std::exp2(g.rng.Real(-9, -1));
      // Powers of two give exact ties.
      const float scale = seed % 4 == 0 ? std::exp2(static_cast<float>(g.rng.Int(-5, -3))) : power;
      return seed % 2 ? g.Activations(shape)
                      : Type(g.dtype, shape, scale, g.Activations().zero_point());
    };
    const std::vector<Value> inputs = {Make(type({256, 1}), values), Make(type({256}), values)};
    g.builder.Output(g.builder.Add(
        AnyBinary(g), {g.builder.Input(inputs[0].type), g.builder.Input(inputs[1].type)},
        type({})));
    ASSERT_EQ(DifferenceOnEveryIsa(g.builder.Build(), inputs), "") << "seed " << seed;
  }
}

TEST(QuantizedBinary, BroadcastsLikeRef) {
  ExpectSameAsRef(50, [](QuantizedGraph& g, Rng& rng) {
    const Shape full = AnyImage(rng, AnyChannels(rng));
    const auto operand = [&] {
      Shape shape = full;
      for (int axis = 0; axis < 4; ++axis) shape = rng.Chance(0.3) ? shape.With(axis, 1) : shape;
      return g.Input(rng.Chance(0.3) ? shape.Without(0) : shape);
    };
    return g.builder.Add(AnyBinary(g), {operand(), operand()}, g.Activations());
  });
}

TensorId Swish(QuantizedGraph& g, TensorId x) {
  const TensorId gate =
      g.builder.Add(Logistic{}, {x}, Type(g.dtype, {}, 1 / 256.f, RangeOf(g.dtype).min));
  return g.builder.Add(Mul{}, {x, gate}, g.Activations());
}

TensorId AnyByteFunction(QuantizedGraph& g, TensorId x) {
  if (g.rng.Chance(0.3)) return Swish(g, x);
  if (g.rng.Chance(0.5)) {
    return g.builder.Add(g.rng.Pick<Op>({HardSwish{}, Relu6{}, Quantize{}}), {x}, g.Activations());
  }
  const TensorId scalar = g.builder.Constant(Random(g.Activations(), g.rng));
  return g.builder.Add(AnyBinary(g),
                       g.rng.Chance(0.5) ? std::vector{x, scalar} : std::vector{scalar, x},
                       g.Activations());
}

TEST(QuantizedTable, MatchesRefOnRunsOfFunctions) {
  ExpectSameAsRef(30, [](QuantizedGraph& g, Rng& rng) {
    TensorId x = g.Input({rng.Int(1, 3000)});
    for (int64_t i = rng.Int(1, 4); i > 0; --i) {
      x = AnyByteFunction(g, x);
      if (i > 1 && rng.Chance(0.2)) g.builder.Output(x);
    }
    return x;
  });
}

TEST(QuantizedTable, TakesInFloatFunctionsBetweenConversions) {
  QuantizedGraph g(1);
  const TensorType real = Type(DataType::kFloat32);
  TensorId x = g.builder.Add(Cast{}, {g.builder.Input(Type(DataType::kUint8, {3000}))}, real);
  x = g.builder.Add(Quantize{}, {x}, Type(DataType::kInt8, {}, 1.1f, -120));
  x = g.builder.Add(Sqrt{}, {g.builder.Add(Dequantize{}, {x}, real)});
  g.builder.Output(g.builder.Add(Quantize{}, {x}, Type(DataType::kInt8, {}, 0.07f, -128)));
  const Model model = g.builder.Build();
  EXPECT_THAT(StepsOf(model, On("cpu")), ElementsAre("cpu:q8_table"));
  EXPECT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, g.rng)), "");
}

TEST(QuantizedTable, TakesInActivationsThatAConverterLeftInFloats) {
  const auto check = [](const auto& function) {
    SCOPED_TRACE(function.kName);
    QuantizedGraph g(2);
    TensorId x = g.builder.Input(Type(DataType::kInt8, {3000}, 0.04f, 9));
    x = g.builder.Add(function, {g.builder.Add(Dequantize{}, {x}, Type(DataType::kFloat32))});
    g.builder.Output(g.builder.Add(Quantize{}, {x}, Type(DataType::kInt8, {}, 0.021f, -70)));
    const Model model = g.builder.Build();
    EXPECT_THAT(StepsOf(model, On("cpu")), ElementsAre("cpu:q8_table"));
    EXPECT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, g.rng)), "");
  };
  check(LeakyRelu{.alpha = 0.1f});
  check(Gelu{.approximate = true});
  check(HardSwish{});
  check(Logistic{});
  check(Relu6{});
}

// Arm multiplies by the inverse scale, unless a value of the vector is near a tie. So each of these
// has a vector to itself, among values that are far from one.
TEST(QuantizedConversion, ValuesNearATieRoundLikeTheirQuotient) {
  constexpr int kVector = 16;
  Rng rng(3);
  for (const float scale : {0.0173f, 0.3f, 7e-31f, 3e-38f, 9e31f}) {
    std::vector<double> values;
    for (int i = 0; i < 1500; ++i) {
      for (int lane = 0; lane < kVector; ++lane) {
        const double near_tie = 0.5 + std::ldexp(rng.Real(-1, 1), -10 - i % 12);
        values.push_back((rng.Int(-260, 260) + (lane == i % kVector ? near_tie : 0.25)) * scale);
      }
    }
    values[0] = std::nan("");
    values[kVector] = INFINITY;
    values[2 * kVector] = -INFINITY;
    const Value input = F32({std::ssize(values)}, values);
    GraphBuilder builder;
    const TensorId x = builder.Input(input.type);
    builder.Output(builder.Add(Quantize{}, {x}, Type(DataType::kInt8, {}, scale, -128)));
    builder.Output(builder.Add(Quantize{}, {x}, Type(DataType::kUint8, {}, scale, 255)));
    EXPECT_EQ(DifferenceOnEveryIsa(builder.Build(), {input}, 0), "") << scale;
  }
}

TEST(QuantizedConversion, RoundsTiesAndSaturatesLikeRef) {
  const double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> values = {infinity, -infinity, std::nan(""), 1e30, -1e30};
  for (int i = -600; i <= 600; ++i) {
    const float tie = static_cast<float>(i) / 8;
    values.insert(values.end(), {std::nextafter(tie, -1e9f), tie, std::nextafter(tie, 1e9f)});
  }
  const Value input = F32({std::ssize(values)}, values);
  for (const TensorType& type :
       {Type(DataType::kInt8, {}, 0.25f, -7), Type(DataType::kUint8, {}, 0.3f, 200)}) {
    GraphBuilder builder;
    const TensorId bytes = builder.Add(Quantize{}, {builder.Input(input.type)}, type);
    builder.Output(bytes);
    builder.Output(builder.Add(Dequantize{}, {bytes}, Type(DataType::kFloat32)));
    EXPECT_EQ(DifferenceOnEveryIsa(builder.Build(), {input}, 0), "");
  }
}

TensorId AnyLayer(QuantizedGraph& g, TensorId x) {
  Rng& rng = g.rng;
  const int32_t stride = rng.Pick({1, 1, 1, 2});
  const Window window = {Padding::kSame, stride, stride};
  switch (rng.Int(0, 5)) {
    case 0:
      return g.Conv(rng.Chance(0.5) ? g.Padded(x, 2) : x, rng.Int(1, 20), 3, 3, window);
    case 1:
      return g.builder.Add(MaxPool2D{{window, 3, 3}}, {x});
    case 2:
      return AnyByteFunction(g, g.Conv(x, rng.Int(1, 40), 1, 1, window));
    case 3:
      return g.Depthwise(x, 5, 5, window);
    default: {
      const TensorId expanded = g.Depthwise(g.Conv(x, 8 * rng.Int(2, 14), 1, 1), 3, 3);
      const TensorId projected = g.Conv(expanded, g.ShapeOf(x).back(), 1, 1);
      return g.builder.Add(AnyBinary(g),
                           rng.Chance(0.5) ? std::vector{x, projected} : std::vector{projected, x},
                           g.Activations());
    }
  }
}

TEST(QuantizedChain, MatchesRefOnRandomNetworks) {
  ExpectSameAsRef(24, [](QuantizedGraph& g, Rng& rng) {
    TensorId x = g.Input({rng.Pick({1, 1, 2}), rng.Int(3, 40), rng.Int(3, 24), rng.Int(1, 12)});
    for (int64_t i = rng.Int(2, 5); i > 0; --i) {
      x = AnyLayer(g, x);
      if (i > 1 && rng.Chance(0.15)) g.builder.Output(x);
    }
    return x;
  });
}

TEST(QuantizedChain, SplitsFewPixelsByChannel) {
  ExpectSameAsRef(2, [](QuantizedGraph& g, Rng&) {
    const TensorId x = g.Input({1, 1, 5, 700});
    return Swish(g, g.Sum(g.Depthwise(g.Conv(x, 700, 1, 1), 3, 3), x));
  });
}

TEST(QuantizedChain, SkipsPixelsThatOnlyStridedLayersWouldRead) {
  ExpectSameAsRef(18, [](QuantizedGraph& g, Rng& rng) {
    const auto strided = [&] { return Window{Padding::kValid, Step(rng), Step(rng)}; };
    const TensorId x = g.Input({rng.Pick({1, 2}), rng.Int(3, 20), rng.Int(3, 20), 24});
    const TensorId branch = g.Conv(g.Conv(x, 8, 3, 3), 24, 1, 1);
    const TensorId sum = Swish(g, rng.Chance(0.5) ? g.Sum(x, branch) : g.Sum(branch, x));
    const Window window = strided();
    if (rng.Chance(0.7))
      g.builder.Output(g.Conv(sum, 5, 1, 1, rng.Chance(0.8) ? window : strided()));
    return g.Conv(g.Conv(sum, 40, 1, 1, window), 9, 1, 1, strided());
  });
}

// Large enough to be cut into pieces: of a chain's rows, of a layer's rows, and of its channels.
TEST(QuantizedChain, PiecesThatAnotherThreadTakesMatchRef) {
  ExpectSameAsRef(3, [](QuantizedGraph& g, Rng& rng) {
    const TensorId x = g.Input({rng.Pick({1, 3}), 70, 40, 8});
    const TensorId sum = g.Sum(g.Conv(g.Depthwise(g.Conv(x, 96, 1, 1), 3, 3), 8, 1, 1), x);
    g.builder.Output(sum);
    g.builder.Output(g.Conv(sum, 48, 3, 3));
    const TensorId deep = g.Input({1, 6, 6, 320});
    return g.Sum(g.Conv(deep, 320, 3, 3), deep);
  });
}

// So that no node was left to a step of its own.
void ExpectOnlyLayers(QuantizedGraph& g, TensorId output) {
  g.builder.Output(output);
  EXPECT_THAT(StepsOf(g.builder.Build(), On("cpu")), testing::Each(testing::StartsWith("cpu:q8_")));
}

TEST(QuantizedChain, ConcatenatesInPlace) {
  ExpectSameAsRef(12, [](QuantizedGraph& g, Rng& rng) {
    const Shape shape = {rng.Pick({1, 2}), 2 * rng.Int(1, 15), 2 * rng.Int(1, 12), rng.Int(1, 20)};
    const TensorId x = g.Conv(g.Input(shape), AnyChannels(rng), 1, 1);
    const TensorId small = g.Conv(x, AnyChannels(rng), 3, 3, {Padding::kSame, 2, 2});
    const TensorId size = g.builder.Constant(Ints({shape[1], shape[2]}));
    const TensorType type = g.Activations();
    const auto requantized = [&](TensorId part) { return g.builder.Add(Quantize{}, {part}, type); };
    const TensorId last_channel =
        g.builder.Add(Slice{}, {x, g.builder.Constant(Ints({0, 0, 0, g.ShapeOf(x).back() - 1})),
                                g.builder.Constant(Ints({-1, -1, -1, 1}))});
    const TensorId joined =
        g.builder.Add(Concatenation{3},
                      {requantized(g.Conv(x, 64, 1, 1)), requantized(x), requantized(last_channel),
                       requantized(g.Sum(g.Conv(x, g.ShapeOf(x).back(), 3, 3), x)),
                       requantized(g.Depthwise(x, 3, 3)),
                       g.builder.Add(ResizeNearestNeighbor{}, {requantized(small), size}),
                       requantized(g.builder.Add(ResizeBilinear{}, {small, size}))},
                      type);
    ExpectOnlyLayers(g, joined);
    return g.Conv(joined, 8, 1, 1);
  });
}

TEST(QuantizedChain, TakesSqueezeAndExcite) {
  ExpectSameAsRef(12, [](QuantizedGraph& g, Rng& rng) {
    const Shape shape = {rng.Pick({1, 3}), rng.Int(1, 40), rng.Int(1, 30), 8};
    const int64_t channels = AnyChannels(rng);
    const TensorId x = Swish(g, g.Depthwise(g.Conv(g.Input(shape), channels, 1, 1), 3, 3));
    const TensorId mean =
        g.builder.Add(Mean{{true}}, {x, g.builder.Constant(Ints({1, 2}))}, g.Activations());
    const TensorId gate = g.Conv(g.Conv(mean, 4, 1, 1), channels, 1, 1);
    const TensorId scaled =
        g.builder.Add(AnyBinary(g), rng.Chance(0.5) ? std::vector{x, gate} : std::vector{gate, x},
                      g.Activations());
    const TensorId projected = g.Conv(scaled, 16, 1, 1);
    ExpectOnlyLayers(g, projected);
    return g.Sum(projected, projected);
  });
}

TEST(QuantizedChain, AbsorbsPadding) {
  QuantizedGraph g(1);
  g.builder.Output(g.Conv(g.Padded(g.Input({1, 5, 5, 8}), 3), 8, 3, 3));
  EXPECT_THAT(StepsOf(g.builder.Build(), On("cpu")), ElementsAre("cpu:q8_conv"));
}

// The expanded image is larger than any L2 cache, so it is made in strips.
TEST(QuantizedChain, RunsALargeBlockAsOneStep) {
  QuantizedGraph g(1);
  const TensorId x = g.Input({1, 150, 100, 2});
  g.builder.Output(g.Sum(g.Conv(g.Depthwise(Swish(g, g.Conv(x, 128, 1, 1)), 3, 3), 2, 1, 1), x));
  const Model model = g.builder.Build();
  EXPECT_THAT(StepsOf(model, On("cpu")), ElementsAre("cpu:q8_gemm+depthwise+gemm"));
  EXPECT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, g.rng)), "");
}

}  // namespace
}  // namespace circlet::test
