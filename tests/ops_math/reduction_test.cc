#include "ops/math/reduction.h"

#include "common.h"
#include "ops/math/normalization.h"
#include "ops/math/random.h"

namespace circlet::test {
namespace {

Value Table() { return F32({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(Reduction, TakesNegativeRepeatedAndNoAxes) {
  EXPECT_EQ(Eval(Sum{}, {Table(), Ints({-1, 1})}), Floats({6, 15}));
  EXPECT_EQ(Eval(Mean{{.keep_dims = true}}, {Table(), Ints({0})}), F32({1, 3}, {2.5, 3.5, 4.5}));
  EXPECT_EQ(Eval(ReduceProd{}, {Table(), Ints({1, 0})}), F32({}, {720}));
  EXPECT_EQ(Eval(ReduceMax{}, {Table(), Ints({})}), Table());
  EXPECT_EQ(Eval(ReduceMin{}, {F32({}, {7}), Ints({0})}), F32({}, {7}));
  EXPECT_THAT(Refusal(Sum{}, {Table(), Ints({2})}), HasSubstr("axis 2"));
}

TEST(Reduction, OfNothingGivesTheIdentity) {
  const std::vector<Value> nothing = {F32({1, 0}, {}), Ints({1})};
  EXPECT_EQ(Eval(Sum{}, nothing), Floats({0}));
  EXPECT_EQ(Eval(ReduceProd{}, nothing), Floats({1}));
  EXPECT_THAT(Eval(Mean{}, nothing), IsNear(Floats({NAN})));
  EXPECT_EQ(Eval(Mean{}, {I32({1, 0}, {}), Ints({1})}), Ints({0}));
  EXPECT_EQ(Eval(CustomAll{}, {Zeros(Type(kBool, {1, 0})), Ints({1})}), Bools({1}));
  EXPECT_EQ(Eval(ReduceAny{}, {Zeros(Type(kBool, {1, 0})), Ints({1})}), Bools({0}));
  EXPECT_THAT(Refusal(ArgMax{}, nothing, Type(kInt32)), HasSubstr("is empty"));
}

TEST(Reduction, KeepsInfinity) {
  EXPECT_EQ(Eval(ReduceMax{}, {Floats({-INFINITY}), Ints({0})}), F32({}, {-INFINITY}));
}

TEST(Reduction, RescalesQuantizedValues) {
  for (const DataType type : {kInt8, kUint8, kInt16}) {
    const std::vector<Value> inputs = {Quantized(type, 0.5, 2, {4, 6, 14}), Ints({0})};  // 1, 2, 6
    const TensorType output = Type(type, {}, 0.125, 1);
    EXPECT_EQ(Eval(Mean{}, inputs, output).At(0), 25);
    EXPECT_EQ(Eval(Sum{}, inputs, output).At(0), 73);
    EXPECT_EQ(Eval(ReduceProd{}, inputs, output).At(0), 97);
    EXPECT_EQ(Eval(ReduceMax{}, inputs, output).At(0), 49);
  }
}

TEST(Reduction, LongInt16SumsDoNotOverflow) {
  const Value x = Quantized(kInt16, 1, 0, std::vector<double>(100000, 30000));
  EXPECT_EQ(Eval(Mean{}, {x, Ints({0})}).At(0), 30000);
  EXPECT_EQ(Eval(Sum{}, {x, Ints({0})}).At(0), 32767);
}

TEST(ArgExtreme, TiesTakeTheLowestIndex) {
  const Value x = F32({2, 3}, {1, 5, 5, 1, 0, 7});
  EXPECT_EQ(Eval(ArgMax{}, {x, Ints({1})}, Type(kInt32)), Ints({1, 2}));
  EXPECT_EQ(Eval(ArgMin{}, {x, Ints({0})}, Type(kInt64)), Vector(kInt64, {0, 1, 0}));
}

TEST(Cumsum, RunsEitherWay) {
  EXPECT_EQ(Eval(Cumsum{}, {Table(), Ints({0})}), F32({2, 3}, {1, 2, 3, 5, 7, 9}));
  EXPECT_EQ(Eval(Cumsum{.exclusive = true, .reverse = true}, {Table(), Ints({-1})}),
            F32({2, 3}, {5, 3, 0, 11, 6, 0}));
}

TEST(Softmax, HoldsAtExtremeArguments) {
  const Value x = Floats({1e30, 1e30, -1e30, -INFINITY});
  EXPECT_EQ(Eval(Softmax{.beta = 1}, {x}), Floats({0.5, 0.5, 0, 0}));
  EXPECT_EQ(Eval(Softmax{.beta = -1}, {Floats({1000, -1000})}), Floats({0, 1}));
  EXPECT_EQ(Eval(LogSoftmax{}, {Floats({1000, -1000})}), Floats({0, -2000}));
  EXPECT_THAT(Eval(Softmax{.beta = 1}, {Floats({1, NAN})}), IsNear(Floats({NAN, NAN})));
}

TEST(Softmax, QuantizedSharesAreInTheOutputsOwnSteps) {
  const float ln3 = std::log(3.0f);  // So the shares are 1/4 and 3/4.
  const Value x = Quantized(kUint8, ln3 / 10, 0, {10, 20});
  EXPECT_EQ(Eval(Softmax{.beta = 1}, {x}, Type(kUint8, {}, 1.0 / 256, 0)),
            Vector(kUint8, {64, 192}));
  EXPECT_EQ(Eval(Softmax{.beta = 1}, {x}, Type(kUint8, {}, 0.01, 5)), Vector(kUint8, {30, 80}));
  EXPECT_EQ(Eval(LogSoftmax{}, {x}, Type(kUint8, {}, 1.0 / 16, 255)), Vector(kUint8, {233, 250}));
  const Value wide = Eval(Softmax{.beta = 1}, {Quantized(kInt16, ln3 / 1000, 0, {0, 1000})},
                          Type(kInt16, {}, 0x1p-15, 0));
  EXPECT_EQ(Difference(wide, Vector(kInt16, {8192, 24576}), 0, 2), "");
}

TEST(Softmax, LongRowsOfEqualValuesDoNotOverflow) {
  const Value x = Zeros(Type(kInt8, {8192}, 1, 0));
  EXPECT_EQ(Eval(Softmax{.beta = 1}, {x}, Type(kInt8, {}, 1.0 / 256, -128)).At(0), -128);
  EXPECT_EQ(Eval(Softmax{.beta = 1}, {x}, Type(kInt16, {}, 0x1p-16, -32768)).At(0), -32768 + 8);
  EXPECT_EQ(Eval(LogSoftmax{}, {x}, Type(kInt8, {}, 1.0 / 16, 127)).At(0),
            127 - 144);  // 16 ln 8192
}

TEST(Normalization, L2LeavesZeroRowsZero) {
  EXPECT_THAT(Eval(L2Normalization{}, {F32({2, 2}, {3, -4, 0, 0})}),
              IsNear(F32({2, 2}, {0.6, -0.8, 0, 0})));
  EXPECT_EQ(
      Eval(L2Normalization{}, {Quantized(kInt8, 1, 1, {4, -3})}, Type(kInt8, {}, 1.0 / 128, 0)),
      Vector(kInt8, {77, -102}));
}

TEST(Normalization, LocalResponseWindowReachesBothWays) {
  EXPECT_THAT(
      Eval(LocalResponseNormalization{.radius = 1, .alpha = 1, .beta = 1}, {Floats({1, 2, 3})}),
      IsNear(Floats({1.0 / 5, 2.0 / 14, 3.0 / 13})));
}

TEST(Normalization, InstanceNormTreatsEachImageAndChannelAlone) {
  const Value gamma = Floats({1, 10});
  const Value beta = Floats({100});
  const std::vector<double> x = {0, 8, 2, 4, 9, 1, 3, 5};
  EXPECT_THAT(Eval(InstanceNorm{}, {F32({2, 1, 2, 2}, x), gamma, beta}),
              IsNear(F32({2, 1, 2, 2}, {99, 110, 101, 90, 101, 90, 99, 110})));
  EXPECT_THAT(Eval(InstanceNorm{}, {F32({2, 2, 2}, x), gamma, beta}),
              IsNear(F32({2, 2, 2}, {99, 101, 90, 110, 101, 99, 90, 110})));
  EXPECT_THAT(Refusal(InstanceNorm{}, {F32({1, 1, 2, 4}, x), gamma, beta}),
              HasSubstr("each of 4 channels"));
}

TEST(Normalization, RmsNormScalesEachRow) {
  const Value x = F32({2, 2}, {1, 7, 0, 0});
  EXPECT_THAT(Eval(RmsNorm{}, {x, Floats({1, 10})}), IsNear(F32({2, 2}, {0.2, 14, 0, 0})));
  EXPECT_THAT(Eval(RmsNorm{.epsilon = 75}, {x, Floats({1}), Floats({1, 2})}),
              IsNear(F32({2, 2}, {1.1, 2.7, 1, 2})));
}

TEST(Normalization, BatchNormUsesGivenOrMeasuredMoments) {
  const std::vector<Value> inputs = {F32({2, 1, 1, 1}, {1, 5}), Floats({10}), Floats({100}),
                                     Floats({1}), Floats({16})};
  EXPECT_EQ(Eval(FusedBatchNorm{.epsilon = 0}, inputs), F32({2, 1, 1, 1}, {90, 110}));
  EXPECT_EQ(Eval(FusedBatchNorm{.is_training = false, .epsilon = 0}, inputs),
            F32({2, 1, 1, 1}, {100, 110}));
}

TEST(HadamardRotation, TransformsEachRunAfterItsSigns) {
  EXPECT_EQ(Eval(HadamardRotation{.hadamard_size = 4, .signs = {1, -1, 1, 1}},
                 {Floats({2, 0, 0, 0, 0, 2, 0, 0})}),
            Floats({1, 1, 1, 1, -1, 1, -1, 1}));
  EXPECT_THAT(Refusal(HadamardRotation{.hadamard_size = 3}, {Floats({1, 2, 3})}),
              HasSubstr("not a power of two"));
}

TEST(Random, GeneratorsGiveTheirPublishedWordsForAZeroState) {
  const auto draw = [](RngBitGenerator::Algorithm algorithm, int64_t words) {
    const Value state = Vector(kUint64, {0, 0});
    const std::vector<Value> outputs =
        EvalMany(RngBitGenerator{algorithm}, {state}, {state.type, Type(kUint32, {words})});
    EXPECT_EQ(outputs[0], Vector(kUint64, {0, 1}));
    return outputs[1];
  };
  EXPECT_EQ(draw(RngBitGenerator::Algorithm::kPhilox, 4),
            Vector(kUint32, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(draw(RngBitGenerator::Algorithm::kThreefry, 2),
            Vector(kUint32, {0x6b200159, 0x99ba4efe}));
}

TEST(Random, AStreamGoesOnUntilTheSessionIsReset) {
  GraphBuilder graph;
  graph.Output(
      graph.Add(RandomStandardNormal{{.seed = 1}}, {graph.Constant(Ints({5}))}, Type(kFloat32)));
  const CompiledModel model(graph.Build(), On("ref"));
  Session session(model);
  Session other(model);
  const Value first = RunSession(session, {})[0];
  EXPECT_NE(RunSession(session, {})[0], first);
  EXPECT_EQ(RunSession(other, {})[0], first);
  session.ResetState();
  EXPECT_EQ(RunSession(session, {})[0], first);
}

TEST(Random, WithoutSeedsEachSessionDiffers) {
  GraphBuilder graph;
  graph.Output(graph.Add(RandomUniform{}, {graph.Constant(Ints({8}))}, Type(kFloat32)));
  const CompiledModel model(graph.Build(), On("ref"));
  Session first(model);
  Session second(model);
  EXPECT_NE(RunSession(first, {})[0], RunSession(second, {})[0]);
}

TEST(Random, StatelessUniformEqualsTensorFlows) {
  EXPECT_THAT(Eval(StatelessRandomUniform{}, {Ints({5}), Ints({1, -2})}, Type(kFloat32)),
              IsNear(Floats({0.7476804, 0.7566257, 0.8433104, 0.2451863, 0.7087741})));
}

TEST(Random, MultinomialNeverDrawsAnImpossibleClass) {
  const Multinomial op = {{.seed = 1}};
  EXPECT_EQ(Eval(op, {F32({2, 3}, {-INFINITY, 0, NAN, 0, 0, 99}), I32({}, {3})}, Type(kInt32)),
            I32({2, 3}, {1, 1, 1, 2, 2, 2}));
  EXPECT_THAT(Refusal(op, {F32({1, 1}, {NAN}), I32({}, {1})}, Type(kInt32)),
              HasSubstr("no finite value"));
}

}  // namespace
}  // namespace circlet::test
