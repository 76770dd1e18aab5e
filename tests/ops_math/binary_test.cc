#include "ops/math/binary.h"

#include "common.h"
#include "ops/math/comparison.h"

namespace circlet::test {
namespace {

TEST(Broadcast, PairsRowsWithColumns) {
  EXPECT_EQ(Eval(Add{}, {I32({2, 1}, {10, 20}), Ints({1, 2, 3})}),
            I32({2, 3}, {11, 12, 13, 21, 22, 23}));
}

TEST(Broadcast, AlternatesAxesUpToRankEight) {
  std::vector<double> high(16), low(16), expected(256);
  // Spreading each operand's four index bits apart makes the sum equal its own index.
  const auto spread = [](int i) { return (i & 1) + (i & 2) * 2 + (i & 4) * 4 + (i & 8) * 8; };
  for (int i = 0; i < 16; ++i) {
    low[i] = spread(i);
    high[i] = 2 * spread(i);
  }
  for (int i = 0; i < 256; ++i) expected[i] = i;
  EXPECT_EQ(Eval(Add{}, {I32({2, 1, 2, 1, 2, 1, 2, 1}, high), I32({2, 1, 2, 1, 2, 1, 2}, low)}),
            I32({2, 2, 2, 2, 2, 2, 2, 2}, expected));
}

TEST(Broadcast, TakesScalarsAndEmptyTensors) {
  EXPECT_EQ(Eval(Sub{}, {F32({}, {5}), F32({}, {2})}), F32({}, {3}));
  EXPECT_EQ(Eval(Sub{}, {F32({0, 1}, {}), Floats({1, 2})}), F32({0, 2}, {}));
}

TEST(Binary, RefusesOperandsThatDoNotFit) {
  EXPECT_THAT(Refusal(Add{}, {Floats({1, 2}), Floats({1, 2, 3})}), HasSubstr("[3]"));
  EXPECT_THAT(Refusal(Add{}, {Floats({1}), Ints({1})}), HasSubstr("input 1 is int32[1]"));
  EXPECT_THAT(Refusal(Add{}, {Floats({1})}), HasSubstr("has 1 inputs"));
  EXPECT_THAT(Refusal(Mul{Activation::kTanh}, {Floats({1}), Floats({1})}), HasSubstr("TANH"));
  EXPECT_THAT(Refusal(Add{}, {Quantized(kInt8, -1, 0, {1}), Quantized(kInt8, 1, 0, {1})}),
              HasSubstr("scale -1"));
  EXPECT_THAT(Refusal(Add{}, {Quantized(kInt16, 1, 5, {1}), Quantized(kInt16, 1, 0, {1})}),
              HasSubstr("zero point 5"));
}

TEST(Binary, AppliesTheFusedActivation) {
  EXPECT_EQ(Eval(Mul{Activation::kRelu6}, {Floats({-1, 2, 4}), Floats({2})}), Floats({0, 4, 6}));
  EXPECT_EQ(Eval(Sub{Activation::kReluN1To1}, {Ints({-5, 1, 9}), Ints({1})}), Ints({-1, 0, 1}));
  EXPECT_EQ(Eval(Div{Activation::kRelu}, {Ints({-7, 7}), Ints({2})}), Ints({0, 3}));
}

TEST(Binary, KeepsNanAndInfinity) {
  EXPECT_THAT(Eval(Div{}, {Floats({1, -1, 0, NAN}), Floats({0})}),
              IsNear(Floats({INFINITY, -INFINITY, NAN, NAN})));
  EXPECT_THAT(Eval(Add{Activation::kRelu6}, {Floats({NAN, INFINITY}), Floats({1})}),
              IsNear(Floats({NAN, 6})));
}

TEST(Binary, IntegersWrap) {
  EXPECT_EQ(Eval(Add{}, {Ints({INT32_MAX}), Ints({1})}), Ints({INT32_MIN}));
  EXPECT_EQ(Eval(Mul{}, {Ints({65536}), Ints({65537})}), Ints({65536}));
  EXPECT_EQ(Eval(Div{}, {Ints({INT32_MIN}), Ints({-1})}), Ints({INT32_MIN}));
  EXPECT_EQ(Eval(FloorDiv{}, {Ints({INT32_MIN}), Ints({-1})}), Ints({INT32_MIN}));
  EXPECT_EQ(Eval(FloorMod{}, {Ints({INT32_MIN}), Ints({-1})}), Ints({0}));
  EXPECT_EQ(Eval(Pow{}, {Ints({-3, 2, 1}), Ints({3, 32, INT32_MAX})}), Ints({-27, 0, 1}));
}

TEST(Division, FloorsTowardMinusInfinity) {
  for (const DataType type : {kFloat32, kInt8, kInt64}) {
    const std::vector<Value> inputs = {Vector(type, {7, -7, 7, -7, 6}),
                                       Vector(type, {2, 2, -2, -2, 3})};
    EXPECT_EQ(Eval(FloorDiv{}, inputs), Vector(type, {3, -4, -4, 3, 2}));
    EXPECT_EQ(Eval(FloorMod{}, inputs), Vector(type, {1, 1, -1, -1, 0}));
  }
}

TEST(Division, ByIntegerZeroFailsTheRunButNotTheSession) {
  for (const Op& op : std::vector<Op>{Div{}, FloorDiv{}, FloorMod{}}) {
    GraphBuilder graph;
    graph.Output(graph.Add(op, {graph.Constant(Ints({3})), graph.Input(Type(kInt32, {1}))}));
    Session session(CompiledModel(graph.Build(), On("ref")));
    EXPECT_THAT(ErrorOf([&] { RunSession(session, {Ints({0})}); }), HasSubstr("division by zero"));
    EXPECT_EQ(RunSession(session, {Ints({2})})[0], Ints({1})) << op.name();
  }
  const Value zero = Quantized(kUint8, 1, 128, {128});
  EXPECT_THAT(Refusal(Div{}, {zero, zero}), HasSubstr("division by zero"));
  EXPECT_THAT(Refusal(Pow{}, {Ints({2}), Ints({-1})}), HasSubstr("exponent -1"));
}

TEST(Binary, QuantizedOperatorsRescaleAndSaturate) {
  const Value a = Quantized(kInt8, 0.5, 10, {14, 6, 127});  // 2, -2, 58.5
  const Value b = Quantized(kInt8, 0.25, -4, {0, -2, 4});   // 1, 0.5, 2
  const TensorType output = Type(kInt8, {}, 0.25, 1);
  EXPECT_EQ(Eval(Add{}, {a, b}, output), Vector(kInt8, {13, -5, 127}));
  EXPECT_EQ(Eval(Sub{Activation::kRelu6}, {a, b}, output), Vector(kInt8, {5, 1, 25}));
  EXPECT_EQ(Eval(Mul{}, {a, b}, output), Vector(kInt8, {9, -3, 127}));
  EXPECT_EQ(Eval(Div{}, {a, b}, output), Vector(kInt8, {9, -15, 118}));
  EXPECT_EQ(Eval(SquaredDifference{}, {a, b}, output), Vector(kInt8, {5, 26, 127}));
  EXPECT_EQ(Eval(Prelu{}, {a, b}, output), Vector(kInt8, {9, -3, 127}));
}

TEST(Binary, QuantizedZeroDividedByAnythingIsZero) {
  EXPECT_EQ(Eval(Div{}, {Quantized(kUint8, 0.01, 7, {7, 7}), Quantized(kUint8, 1, 9, {255, 0})}),
            Vector(kUint8, {7, 7}));
}

TEST(Binary, PowerOfTwoScalesRoundTheFinerInputAlone) {
  const Value coarse = Quantized(kInt16, 1, 0, {-5, 32767});
  const Value fine = Quantized(kInt16, 0.5, 0, {1, 2});
  EXPECT_EQ(Eval(Add{}, {coarse, fine}), Vector(kInt16, {-4, 32767}));
  EXPECT_EQ(Eval(Add{.pot_scale_int16 = false}, {coarse, fine}), Vector(kInt16, {-5, 32767}));
}

TEST(Binary, ShiftsTakeAnyCount) {
  EXPECT_EQ(Eval(RightShift{}, {Ints({-8}), Ints({1, -3, 99})}), Ints({-4, -8, -1}));
  EXPECT_EQ(Eval(StablehloShiftLeft{}, {Ints({-3}), Ints({1, -1, 32})}), Ints({-6, 0, 0}));
}

TEST(Binary, TheRestFollowTheirFormulas) {
  EXPECT_EQ(Eval(Maximum{}, {Floats({1, 5}), Floats({3})}), Floats({3, 5}));
  EXPECT_EQ(Eval(Minimum{}, {Ints({1, 5}), Ints({3})}), Ints({1, 3}));
  EXPECT_EQ(Eval(Prelu{}, {Floats({-2, 2}), Floats({0.5})}), Floats({-1, 2}));
  EXPECT_EQ(Eval(AddN{}, {Ints({1, 2}), Ints({10, 20}), Ints({100, 200})}), Ints({111, 222}));
  EXPECT_EQ(Eval(AddV2{}, {Floats({1, 2}), Floats({10})}), Floats({11, 12}));
  EXPECT_EQ(Eval(BitwiseXor{}, {Ints({6, -1}), Ints({3})}), Ints({5, -4}));
  EXPECT_EQ(Eval(StablehloAnd{}, {Ints({6, -1}), Ints({3})}), Ints({2, 3}));
  EXPECT_EQ(Eval(StablehloMultiply{}, {Vector(kFloat16, {1.5}), Vector(kFloat16, {-2})}),
            Vector(kFloat16, {-3}));
  EXPECT_THAT(Eval(Atan2{}, {Floats({1, 0}), Floats({1, -1})}), IsNear(Floats({M_PI / 4, M_PI})));
}

TEST(Logic, AnyByteButZeroIsTrue) {
  const Value odd_bools = {Type(kBool, {3}), {std::byte{2}, std::byte{4}, std::byte{0}}};
  EXPECT_EQ(Eval(LogicalAnd{}, {odd_bools, Bools({1, 0, 1})}), Bools({1, 0, 0}));
  EXPECT_EQ(Eval(LogicalOr{}, {odd_bools, Bools({0})}), Bools({1, 1, 0}));
  EXPECT_EQ(Eval(Equal{}, {odd_bools, Bools({1})}), Bools({1, 1, 0}));
}

TEST(Comparison, NanIsUnequalToEverything) {
  const std::vector<Value> inputs = {Floats({1, 2, 3, NAN}), Floats({2})};
  EXPECT_EQ(Eval(Less{}, inputs, Type(kBool)), Bools({1, 0, 0, 0}));
  EXPECT_EQ(Eval(LessEqual{}, inputs, Type(kBool)), Bools({1, 1, 0, 0}));
  EXPECT_EQ(Eval(Equal{}, inputs, Type(kBool)), Bools({0, 1, 0, 0}));
  EXPECT_EQ(Eval(NotEqual{}, inputs, Type(kBool)), Bools({1, 0, 1, 1}));
  EXPECT_EQ(Eval(GreaterEqual{}, inputs, Type(kBool)), Bools({0, 1, 1, 0}));
  EXPECT_EQ(Eval(Greater{}, inputs, Type(kBool)), Bools({0, 0, 1, 0}));
}

TEST(Comparison, LooksAtWhatValuesStandFor) {
  for (const float scale : {0.25f, 4.0f}) {
    const Value a = Quantized(kInt8, scale, 0, {3, 4, 5});
    const Value b = Quantized(kInt8, 2 * scale, 10, {12});
    EXPECT_EQ(Eval(Less{}, {a, b}, Type(kBool)), Bools({1, 0, 0}));
  }
  EXPECT_EQ(Eval(Less{}, {Vector(kInt8, {1, 2}), Vector(kInt8, {2})}, Type(kBool)), Bools({1, 0}));
  EXPECT_EQ(Eval(Equal{}, {Strings({3}, {"a", "ab", ""}), Strings({}, {"ab"})}, Type(kBool)),
            Bools({0, 1, 0}));
}

TEST(Select, AVectorPicksRowsButInV2Columns) {
  const std::vector<Value> inputs = {Bools({1, 0}), I32({2, 2}, {1, 2, 3, 4}),
                                     I32({2, 2}, {5, 6, 7, 8})};
  EXPECT_EQ(Eval(Select{}, inputs, Type(kInt32)), I32({2, 2}, {1, 2, 7, 8}));
  EXPECT_EQ(Eval(SelectV2{}, inputs, Type(kInt32)), I32({2, 2}, {1, 6, 3, 8}));
  EXPECT_THAT(Refusal(Select{}, {Bools({1, 0, 1}), inputs[1], inputs[2]}, Type(kInt32)),
              HasSubstr("does not fit"));
}

}  // namespace
}  // namespace circlet::test
