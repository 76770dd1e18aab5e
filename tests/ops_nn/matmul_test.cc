// Matrix products, and through them the arithmetic that all weighted operators share.

#include "ops/nn/matmul.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;
using testing::HasSubstr;

std::vector<double> Count(int size) {
  std::vector<double> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// A row of zeros with a one at `index`, which picks out a column of the weights.
std::vector<double> OneHot(int size, int index) {
  std::vector<double> values(size);
  values[index] = 1;
  return values;
}

Value WithConstantWeights(const Op& op, const Value& input, const Value& weights) {
  GraphBuilder graph;
  graph.Output(graph.Add(op, {graph.Input(input.type), graph.Constant(weights)}));
  return RunModel(graph.Build(), {input})[0];
}

TEST(FullyConnected, FlattensItsInputUnlessToldToKeepItsRank) {
  const std::vector<Value> inputs = {F32({2, 1, 2}, {1, 2, 3, 4}), F32({1, 2}, {10, 1})};
  EXPECT_EQ(Eval(FullyConnected{}, inputs), F32({2, 1}, {12, 34}));
  EXPECT_EQ(Eval(FullyConnected{.keep_num_dims = true}, inputs), F32({2, 1, 1}, {12, 34}));
}

TEST(FullyConnected, GivesEachChannelItsOwnScale) {
  const Value weights = Make(PerChannel(kInt8, {2, 1}, {1, 0.25}, 0), {4, 4});
  const TensorType output = Type(kInt8, {1, 2}, 1, 0);
  EXPECT_EQ(Eval(FullyConnected{}, {Make(Type(kInt8, {1, 1}, 1, 1), {4}), weights}, output),
            Make(output, {12, 3}));
  EXPECT_EQ(Eval(FullyConnected{}, {F32({1, 1}, {127}), weights}), F32({1, 2}, {508, 127}));
}

// 1 / 4 becomes 1 / 2, which rounds up, and then that is halved and rounds up again.
TEST(FullyConnected, RoundsTwiceUnlessItsSumsHave64Bits) {
  const auto quarter = [](DataType type, DataType bias) {
    const Value weights = Make(Type(kInt8, {1, 1}, 0.25, 0), {1});
    return Eval(FullyConnected{},
                {Make(Type(type, {1, 1}, 1, 0), {1}), weights, Zeros(Type(bias, {1}))})
        .At(0);
  };
  EXPECT_EQ(quarter(kInt8, kInt32), 1);
  EXPECT_EQ(quarter(kInt16, kInt32), 1);
  EXPECT_EQ(quarter(kInt16, kInt64), 0);
}

TEST(FullyConnected, QuantizesEachRowOfAHybridInputOnItsOwn) {
  const Value weights = Make(Type(kInt8, {1, 2}, 1, 0), {0, 1});
  EXPECT_EQ(Eval(FullyConnected{}, {F32({3, 2}, {127, 1.4, 254, 1.4, 0, 0}), weights}),
            F32({3, 1}, {1, 2, 0}));
  EXPECT_EQ(
      Eval(FullyConnected{.asymmetric_quantize_inputs = true}, {F32({1, 2}, {255, 1.4}), weights}),
      F32({1, 1}, {1}));
}

TEST(FullyConnected, GivesNanForAHybridRowThatIsNotFinite) {
  const Value weights = Make(Type(kInt8, {1, 2}, 1, 0), {1, 1});
  const Value input = F32({4, 2}, {NAN, 1, 1, -INFINITY, 1e-44, 0, 0, 0});
  for (const bool asymmetric : {false, true}) {
    EXPECT_THAT(
        Eval(FullyConnected{.asymmetric_quantize_inputs = asymmetric}, {input, weights})
            .As<float>(),
        testing::ElementsAre(testing::IsNan(), testing::IsNan(), testing::FloatNear(0, 1e-40f), 0));
  }
}

TEST(FullyConnected, ReadsNarrowWeights) {
  const Value input = F32({1, 4}, {127, 10, 1, 0});
  TensorType blockwise = Type(kInt4, {1, 4});
  blockwise.quantization = std::make_shared<Quantization>(Quantization{{1, 0.5}, {0, 0}, 0, 2});
  const auto product = [&](const TensorType& type, const std::vector<double>& weights) {
    return WithConstantWeights(FullyConnected{}, input, Make(type, weights)).At(0);
  };
  EXPECT_EQ(product(Type(kInt4, {1, 4}, 1, 0), {1, -8, 7, 3}), 127 - 80 + 7);
  EXPECT_EQ(product(Type(kUint4, {1, 4}, 1, 8), {9, 0, 15, 3}), 127 - 80 + 7);
  EXPECT_EQ(product(blockwise, {1, -8, 7, 3}), 127 - 80 + 3.5);
  EXPECT_EQ(product(Type(kFloat16, {1, 4}), {1, -8, 0.5, 3}), 127 - 80 + 0.5);
  EXPECT_EQ(product(Type(kBFloat16, {1, 4}), {1, -8, 0.5, 3}), 127 - 80 + 0.5);
}

TEST(FullyConnected, ReadsGgmlBlocks) {
  const auto weight = [](DataType type, uint8_t second_byte, int index) {
    Value weights = Zeros(Type(type, {1, 64}));
    std::byte* block = &weights.bytes[ByteSize(type, 32)];
    block[1] = std::byte{0x40};  // A float16 scale of 2.
    block[3] = std::byte{second_byte};
    return WithConstantWeights(FullyConnected{}, F32({1, 64}, OneHot(64, 32 + index)), weights)
        .At(0);
  };
  EXPECT_EQ(weight(kGgmlQ4, 0xf3, 1), 2 * (3 - 8));
  EXPECT_EQ(weight(kGgmlQ4, 0xf3, 17), 2 * (15 - 8));
  EXPECT_EQ(weight(kGgmlQ8, 0xfd, 1), 2 * -3);
}

TEST(FullyConnected, ReadsShuffledFloats) {
  const FullyConnected op = {.weights_format = FullyConnected::Format::kShuffled16x1Float32};
  const Value output = Eval(op, {F32({1, 2}, {0, 1}), F32({32, 2}, Count(64))});
  EXPECT_EQ(output.At(3), 16 + 3);
  EXPECT_EQ(output.At(16 + 3), 48 + 3);
}

TEST(FullyConnected, ReadsShuffledBytes) {
  const FullyConnected op = {.weights_format = FullyConnected::Format::kShuffled4x16Int8};
  const Value input = Make(Type(kUint8, {1, 32}, 1, 0), OneHot(32, 17));
  const Value weights = Make(Type(kUint8, {4, 32}, 1, 128), Count(128));
  const TensorType output = Type(kInt16, {1, 4}, 1, 0);
  EXPECT_EQ(EvalMany(op, {input, weights}, {output, input.type})[0],
            Make(output, {65, 81, 97, 113}));
}

TEST(FullyConnected, RefusesMalformedNodes) {
  const auto refusal = [](const FullyConnected& op, const std::vector<Value>& inputs) {
    return ErrorOf([&] { Eval(op, inputs); });
  };
  const Value x = F32({1, 3}, {1, 2, 3});
  EXPECT_THAT(refusal({}, {x, F32({1, 2}, {1, 2})}), HasSubstr("does not divide into rows"));
  EXPECT_THAT(refusal({}, {x, F32({1, 0}, {})}), HasSubstr("does not divide into rows"));
  EXPECT_THAT(refusal({}, {x, Zeros(Type(kInt8, {1, 3}))}), HasSubstr("no quantization"));
  EXPECT_THAT(refusal({.weights_format = FullyConnected::Format{5}}, {x, x}),
              HasSubstr("weights_format = 5"));
  EXPECT_THAT(refusal({.weights_format = FullyConnected::Format::kShuffled16x1Float32}, {x, x}),
              HasSubstr("cannot be SHUFFLED"));
  EXPECT_THAT(refusal({}, {Zeros(Type(kInt16, {1, 3}, 1, 5)), Zeros(Type(kInt8, {1, 3}, 1, 0))}),
              HasSubstr("zero point"));
}

TEST(BatchMatMul, TransposesEitherOperand) {
  const std::vector<Value> inputs = {F32({2, 2}, {1, 2, 3, 4}), F32({2, 2}, {10, 0, 1, 1})};
  EXPECT_EQ(Eval(BatchMatMul{}, inputs), F32({2, 2}, {12, 2, 34, 4}));
  EXPECT_EQ(Eval(BatchMatMul{.adj_x = true}, inputs), F32({2, 2}, {13, 3, 24, 4}));
  EXPECT_EQ(Eval(BatchMatMulV2{{.adj_y = true}}, inputs), F32({2, 2}, {10, 3, 30, 7}));
}

TEST(BatchMatMul, BroadcastsBothOperands) {
  EXPECT_EQ(Eval(BatchMatMul{}, {F32({2, 1, 1, 1}, {1, 10}), F32({3, 1, 1}, {1, 2, 3})}),
            F32({2, 3, 1, 1}, {1, 2, 3, 10, 20, 30}));
}

TEST(BatchMatMul, TakesAConstantLeftOperandOnEveryRun) {
  GraphBuilder graph;
  const TensorId left = graph.Constant(F32({2, 1}, {10, 1}));
  graph.Output(graph.Add(BatchMatMul{.adj_x = true}, {left, graph.Input(Type(kFloat32, {2, 1}))}));
  for (const CompileOptions& options : {On("ref"), CompileOptions()}) {
    Session session(CompiledModel(graph.Build(), options));
    EXPECT_EQ(RunSession(session, {F32({2, 1}, {1, 2})})[0], F32({1, 1}, {12}));
    EXPECT_EQ(RunSession(session, {F32({2, 1}, {3, 4})})[0], F32({1, 1}, {34}));
  }
}

TEST(BatchMatMul, GivesZerosForAnEmptyDepth) {
  EXPECT_EQ(Eval(BatchMatMul{.adj_x = true}, {F32({0, 2}, {}), F32({0, 1}, {})}),
            F32({2, 1}, {0, 0}));
}

TEST(BatchMatMul, SumsStoredValuesIntoInt32) {
  const Value x = Make(Type(kInt8, {1, 2}, 0.5, 3), {100, -100});
  EXPECT_EQ(Eval(BatchMatMul{.adj_y = true}, {x, x}, Type(kInt32)), I32({1, 1}, {20000}));
}

TEST(BatchMatMul, RefusesOperandsThatDoNotFit) {
  const Value x = F32({1, 2}, {1, 2});
  EXPECT_THAT(ErrorOf([&] { Eval(BatchMatMul{}, {x, x}); }), HasSubstr("2 columns but 1 rows"));
  EXPECT_THAT(ErrorOf([&] { Eval(BatchMatMul{}, {x, F32({2}, {1, 2})}); }), HasSubstr("rank 2"));
}

}  // namespace
}  // namespace circlet::test
