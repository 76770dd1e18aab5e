#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "ops/sequence/attention.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;
using testing::HasSubstr;

const TensorType kFloats = Type(kFloat32);

Value One(double value) { return F32({1, 1}, {value}); }

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

auto Near(const std::vector<double>& values, double tolerance = 1e-6) {
  return testing::Pointwise(testing::FloatNear(tolerance),
                            std::vector<float>(values.begin(), values.end()));
}

TEST(Rnn, KeepsAVariableStateUntilItIsReset) {
  GraphBuilder graph;
  graph.Output(
      graph.Add(Rnn{}, {graph.Input(One(0).type), graph.Constant(One(1)), graph.Constant(One(10)),
                        graph.Constant(F32({1}, {0})), graph.Variable(One(0).type)}));
  Session session(CompiledModel(graph.Build(), On("ref")));
  EXPECT_EQ(RunSession(session, {One(1)})[0], One(1));
  EXPECT_EQ(RunSession(session, {One(2)})[0], One(12));
  session.ResetState();
  EXPECT_EQ(RunSession(session, {One(3)})[0], One(3));
}

TEST(SequenceRnn, StartsFromAnInputStateAndGivesTheFinalOne) {
  const std::vector<Value> inputs = {F32({2, 2, 1}, {1, 2, 3, 4}), One(1), One(10), F32({1}, {0}),
                                     F32({2, 1}, {5, 6})};
  EXPECT_EQ(EvalMany(SequenceRnn{}, inputs, {kFloats, kFloats}),
            (std::vector{F32({2, 2, 1}, {51, 512, 63, 634}), F32({2, 1}, {512, 634})}));
  EXPECT_EQ(Eval(SequenceRnn{{}, true}, inputs), F32({2, 2, 1}, {51, 62, 513, 624}));
}

TEST(SequenceRnn, RefusesAStateForAnotherBatch) {
  EXPECT_THAT(
      ErrorOf([] {
        Eval(SequenceRnn{}, {F32({2, 1, 1}, {1, 2}), One(1), One(1), F32({1}, {0}), One(0)});
      }),
      HasSubstr("each of the 2 sequences"));
}

TEST(BidirectionalRnn, MergesItsOutputsAndRoutesTheAuxiliaryInput) {
  const BidirectionalRnn op = {{}, true};
  std::vector<Value> inputs = {F32({1, 2, 1}, {1, 2})};
  for (int pass = 0; pass < 2; ++pass)
    inputs.insert(inputs.end(), {One(1), One(10), F32({1}, {0}), One(0)});
  EXPECT_EQ(Eval(op, inputs), F32({1, 2, 2}, {1, 21, 12, 2}));
  inputs.push_back(F32({1, 2, 1}, {3, 4}));
  EXPECT_EQ(Eval(op, inputs), F32({1, 2, 2}, {1, 43, 12, 4}));
  inputs.insert(inputs.end(), {One(1), One(0)});
  EXPECT_EQ(Eval(op, inputs), F32({1, 2, 2}, {4, 21, 46, 2}));
}

TEST(Svdf, ShiftsEachFiltersHistoryAndSumsByRank) {
  const std::vector<Value> inputs = {One(1), F32({2, 1}, {3, 6}), F32({2, 2}, {10, 1, 1000, 100}),
                                     F32({1}, {0.5}), F32({1, 4}, {1, 2, 4, 5})};
  EXPECT_EQ(EvalMany(Svdf{.rank = 2}, inputs, {kFloats, kFloats}),
            (std::vector{One(5623.5), F32({1, 4}, {2, 3, 5, 6})}));
  EXPECT_THAT(ErrorOf([&] { Eval(Svdf{}, inputs); }), HasSubstr("rank 0"));
}

TEST(Svdf, AppliesTheReluThatInt8ModelsDeclare) {
  const auto one = [](DataType type, double value) {
    return Make(Type(type, {1, 1}, 1, 0), {value});
  };
  const Svdf op = {.rank = 1, .activation = Activation::kRelu};
  EXPECT_EQ(
      Eval(op, {one(kInt8, -2), one(kInt8, 3), one(kInt16, 5), I32({1}, {1}), one(kInt16, 0)}),
      one(kInt8, 0));
}

TEST(Gru, FollowsItsFormulaWhicheverWeightsComeFirst) {
  const Value weights = F32({3, 2}, {0.1, 1, 0.2, 1, 0.3, 1});
  const Value bias = F32({3}, {0.5, 0, 0});
  const Value recurrent = F32({3, 1}, {0.4, 0.5, 0.6});
  const Value recurrent_bias = F32({3}, {0, 0, 0.7});
  const Value x = F32({2, 1, 2}, {1, 0, 2, 0});
  std::vector<double> states;
  double h = 0.25;
  for (const double input : {1, 2}) {
    const double z = Sigmoid(0.1 * input + 0.5 + 0.4 * h);
    const double r = Sigmoid(0.2 * input + 0.5 * h);
    states.push_back(h = z * h + (1 - z) * std::tanh(0.3 * input + r * (0.6 * h + 0.7)));
  }
  EXPECT_THAT(Eval(Gru{}, {x, weights, bias, recurrent, recurrent_bias, One(0.25)}).As<float>(),
              Near({h}));
  EXPECT_THAT(
      Eval(Gru{.return_sequences = true}, {x, recurrent, recurrent_bias, weights, bias, One(0.25)})
          .As<float>(),
      Near(states));
}

// Runs an LSTM whose operands are given by their index. Returns the output and the two states.
std::vector<Value> RunLstm(const Op& op, const std::map<int, Value>& operands,
                           const std::vector<TensorType>& intermediates = {}) {
  GraphBuilder graph;
  std::vector<TensorId> inputs(24, kAbsent);
  std::vector<Value> values;
  for (const auto& [index, value] : operands) {
    inputs[index] = graph.Input(value.type);
    values.push_back(value);
  }
  const TensorType state = operands.at(18).type;
  for (const TensorId id : graph.AddMany(op, inputs, {state, state, operands.at(19).type}))
    graph.Output(id);
  for (const TensorType& type : intermediates) {
    const TensorId id = graph.subgraph().AddTensor({"intermediate", type});
    graph.subgraph().nodes.back().intermediates.push_back(id);
  }
  return RunModel(graph.Build(), values);
}

// x = 1, h = 0.5 and c = 2, so that the gates' sums are 0.1 + 0.25 + 0.3 and so on.
std::map<int, Value> ScalarCell() {
  std::map<int, Value> operands = {{0, One(1)}, {18, One(0.5)}, {19, One(2)}};
  for (int gate = 0; gate < kLstmGates; ++gate) {
    operands[1 + gate] = One(0.1 * (gate + 1));
    operands[5 + gate] = One(0.5);
    operands[12 + gate] = F32({1}, {0.3});
  }
  return operands;
}

const Lstm kTanhLstm = {{.activation = Activation::kTanh}};

TEST(Lstm, FollowsItsFormula) {
  const double cell = Sigmoid(0.75) * 2 + Sigmoid(0.65) * std::tanh(0.85);
  const std::vector<Value> outputs = RunLstm(kTanhLstm, ScalarCell());
  EXPECT_NEAR(outputs[0].At(0), Sigmoid(0.95) * std::tanh(cell), 1e-6);
  EXPECT_EQ(outputs[1], outputs[0]);
  EXPECT_NEAR(outputs[2].At(0), cell, 1e-6);
}

TEST(BidirectionalLstm, RunsItsSecondCellFromTheEnd) {
  constexpr int kCellOperands = 17;
  const std::map<int, Value> cell = ScalarCell();
  const auto run = [&](const Op& op, int cells, const std::vector<double>& sequence) {
    GraphBuilder g;
    std::vector<TensorId> inputs = {g.Input(Type(kFloat32, {2, 1, 1}))};
    for (int i = 0; i < cells * kCellOperands; ++i) {
      const auto operand = cell.find(1 + i % kCellOperands);
      inputs.push_back(operand == cell.end() ? kAbsent : g.Constant(operand->second));
    }
    for (int i = 0; i < 2 * cells; ++i) inputs.push_back(g.Variable(One(0).type));
    g.Output(g.Add(op, inputs));
    return RunModel(g.Build(), {F32({2, 1, 1}, sequence)})[0];
  };
  const Value forward = run(SequenceLstm{kTanhLstm, true}, 1, {1, -2});
  const Value backward = run(SequenceLstm{kTanhLstm, true}, 1, {-2, 1});
  EXPECT_EQ(run(BidirectionalLstm{kTanhLstm, true}, 2, {1, -2}),
            F32({2, 1, 2}, {forward.At(0), backward.At(1), forward.At(1), backward.At(0)}));
}

TEST(Lstm, CouplesClipsPeepsAndProjects) {
  std::map<int, Value> operands = ScalarCell();
  for (const int input_gate : {1, 5, 12}) operands.erase(input_gate);
  operands.insert({{10, F32({1}, {-1})}, {11, F32({1}, {2})}, {16, One(3)}, {17, F32({1}, {1})}});
  const double kept = Sigmoid(0.75 - 2);
  EXPECT_NEAR(RunLstm(kTanhLstm, operands)[2].At(0), kept * 2 + (1 - kept) * std::tanh(0.85), 1e-6);
  EXPECT_NEAR(RunLstm(Lstm{{.cell_clip = 0.5}}, operands)[0].At(0), 3 * Sigmoid(0.95 + 1) * 0.5 + 1,
              1e-6);
  EXPECT_EQ(RunLstm(Lstm{{.proj_clip = 1.5}}, operands)[0], One(1.5));
}

TEST(Lstm, NamesTheGateWhoseOperandIsWrong) {
  std::map<int, Value> operands = ScalarCell();
  operands.erase(13);
  EXPECT_THAT(ErrorOf([&] { RunLstm(kTanhLstm, operands); }),
              HasSubstr("forget gate: bias: missing"));
  operands = ScalarCell();
  operands[7] = F32({1, 2}, {1, 2});
  EXPECT_THAT(ErrorOf([&] { RunLstm(kTanhLstm, operands); }),
              HasSubstr("cell gate: recurrent weights float32[1,2]"));
}

Value Dequantized(const Value& value) {
  std::vector<double> reals(value.type.elements());
  for (size_t i = 0; i < reals.size(); ++i)
    reals[i] = (value.At(i) - value.type.zero_point()) * value.type.scale();
  return F32(value.type.shape, reals);
}

// With layer norm and projection and without an input gate, which both integer schemes take.
std::map<int, Value> IntegerCell() {
  constexpr int64_t kSize = 8;
  Rng rng(1);
  const auto random = [&](DataType type, const Shape& shape, float scale, int32_t zero_point = 0) {
    return Random(Type(type, shape, scale, zero_point), rng);
  };
  std::map<int, Value> operands = {{0, random(kInt8, {2, kSize}, 0x1p-7f, 5)},
                                   {16, random(kInt8, {kSize, kSize}, 0x1p-8f)},
                                   {18, random(kInt8, {2, kSize}, 0x1p-7f, -3)},
                                   {19, random(kInt16, {2, kSize}, 0x1p-15f)}};
  for (int gate = kForgetGate; gate < kLstmGates; ++gate) {
    operands[1 + gate] = random(kInt8, {kSize, kSize}, 0x1p-8f);
    operands[5 + gate] = random(kInt8, {kSize, kSize}, 0x1p-8f);
    operands[12 + gate] = Random(Type(kInt32, {kSize}, 0x1p-25f, 0), rng, -1e7, 1e7);
    operands[20 + gate] = random(kInt16, {kSize}, 0x1p-15f);
  }
  return operands;
}

TEST(Lstm, BothIntegerSchemesStayCloseToFloat) {
  const std::map<int, Value> operands = IntegerCell();
  std::map<int, Value> reals;
  for (const auto& [index, value] : operands) reals[index] = Dequantized(value);
  const std::vector<float> expected = RunLstm(kTanhLstm, reals)[0].As<float>();

  const TensorType sum = Type(kInt16, {0}, 0x1p-12f, 0);
  const TensorType narrow = Type(kInt8, {0}, 0x1p-6f, 4);
  const std::vector<TensorType> five = {sum, sum, sum, sum, Type(kInt8, {0}, 0x1p-7f, 4)};
  std::vector<TensorType> twelve;
  for (int gate = 0; gate < kLstmGates; ++gate) twelve.insert(twelve.end(), {sum, narrow, narrow});
  for (const std::vector<TensorType>& intermediates : {five, twelve}) {
    const Value output = {operands.at(18).type,
                          RunLstm(kTanhLstm, operands, intermediates)[0].bytes};
    EXPECT_THAT(Dequantized(output).As<float>(),
                Near({expected.begin(), expected.end()}, 1.5 * 0x1p-7));
  }
  EXPECT_THAT(ErrorOf([&] { RunLstm(kTanhLstm, operands); }), HasSubstr("intermediate tensor"));
  EXPECT_THAT(ErrorOf([&] { RunLstm(Lstm{}, operands, five); }), HasSubstr("other than TANH"));
}

TEST(Lstm, BasicKernelLeavesItsInputsAlone) {
  GraphBuilder graph;
  const Lstm op = {{.activation = Activation::kTanh}, Lstm::Kernel::kBasic};
  const std::vector<Value> inputs = {One(1), One(0.5),
                                     F32({4, 2}, {0.1, 1, 0.2, 1, 0.3, 1, 0.4, 1}),
                                     F32({4}, {0, 0, 0, 1}), One(2)};
  std::vector<TensorId> ids;
  for (const Value& input : inputs) ids.push_back(graph.Input(input.type));
  graph.Output(graph.AddMany(op, ids, std::vector(4, kFloats))[0]);
  Session session(CompiledModel(graph.Build(), On("ref")));
  const Value first = RunSession(session, inputs)[0];
  EXPECT_NEAR(first.At(0),
              Sigmoid(1.9) * std::tanh(Sigmoid(0.6) * std::tanh(0.7) + Sigmoid(0.8) * 2), 1e-6);
  session.Run();
  EXPECT_EQ(Copy(session.output(0)), first);
}

TEST(Lstm, QuantizedBasicKernelRoundsTiesInItsGatesUpward) {
  const Lstm op = {{.activation = Activation::kTanh}, Lstm::Kernel::kBasic};
  const Value zero = Make(Type(kUint8, {1, 1}, 0x1p-7f, 128), {128});
  const Value cell = Make(Type(kInt16, {1, 1}, 0x1p-11f, 0), {2048});
  // Four steps of the bias make one of a gate.
  const Value bias = Make(Type(kInt32, {4}, 0x1p-14f, 0), {6, -2, -6, 0});
  const std::vector<Value> outputs =
      EvalMany(op, {zero, zero, Zeros(Type(kUint8, {4, 2}, 0x1p-7f, 0)), bias, cell},
               {zero.type, cell.type, zero.type, Type(kInt16)});
  EXPECT_EQ(outputs[3], Make(Type(kInt16, {1, 4}), {2, 0, -1, 0}));
  EXPECT_EQ(outputs[1].At(0), 1024);
  EXPECT_EQ(outputs[0].At(0), 128 + std::round(128 * 0.5 * std::tanh(0.5)));
}

TEST(Rope, PairsValuesByItsMode) {
  const std::vector<Value> inputs = {F32({1, 1, 1, 4}, {1, 2, 3, 4}), F32({4}, {1, 1, 1, 1}),
                                     F32({4}, {10, 10, 10, 10})};
  EXPECT_EQ(Eval(Rope{}, inputs), F32({1, 1, 1, 4}, {7, 16, 31, 42}));
  EXPECT_EQ(Eval(Rope{.mode = Rope::Mode::kGptJ}, inputs), F32({1, 1, 1, 4}, {8, 21, 26, 43}));
}

TEST(Rope, BroadcastsATableOfSeveralPositionsOverTheHeads) {
  const Value x = F32({1, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  EXPECT_EQ(Eval(Rope{}, {x, F32({2, 2}, {0, 0, 1, 1}), F32({2, 2}, {1, 1, 0, 0})}),
            F32({1, 2, 2, 2}, {1, 2, -4, 3, 5, 6, -8, 7}));
  EXPECT_THAT(ErrorOf([&] {
                Eval(Rope{}, {x, F32({1}, {0}), F32({1}, {1})});
              }),
              HasSubstr("does not match"));
}

class AttentionTest : public testing::Test {
 protected:
  // Two heads of two values, a cache of two steps, and weights that change nothing but the output's
  // sign.
  static Model Build() {
    GraphBuilder graph;
    const auto diagonal = [&](double d) {
      return graph.Constant(F32({4, 4}, {d, 0, 0, 0, 0, d, 0, 0, 0, 0, d, 0, 0, 0, 0, d}));
    };
    const auto input = [&](int64_t size) { return graph.Input(Type(kFloat32, {1, 1, size})); };
    const TensorType cache = Type(kFloat32, {1, 2, 2, 2});
    graph.Output(graph.Add(
        Attention{},
        {input(4), diagonal(1), diagonal(1), diagonal(1), diagonal(-1), input(2), input(2),
         input(2), graph.Input(cache), graph.Input(cache), graph.Input(Type(kInt64, {1}))}));
    return graph.Build();
  }

  // Turns each head by a quarter for each position. The caches are left as they are.
  std::vector<float> Step(int position, const std::vector<double>& x) {
    const double turned = position == 1 ? 1 : 0;
    const std::vector<Value> inputs = {F32({4}, x), F32({2}, {1 - turned, 1 - turned}),
                                       F32({2}, {turned, turned}),
                                       F32({2}, {0, position == 1 ? 0 : -INFINITY})};
    for (size_t i = 0; i < inputs.size(); ++i) session_.SetInput(i, inputs[i].bytes);
    session_.SetInput(6, Make(Type(kInt64, {1}), {1.0 * position}).bytes);
    session_.Run();
    return Copy(session_.output(0)).As<float>();
  }

  void SetUp() override {
    for (const int cache : {4, 5}) session_.SetInput(cache, Zeros(Type(kFloat32, {8})).bytes);
  }

  Session session_{CompiledModel(Build(), On("ref"))};
};

TEST_F(AttentionTest, AttendsToWhatEarlierStepsLeftInTheCaches) {
  EXPECT_THAT(Step(0, {1, 2, 3, 4}), Near({-1, -2, -3, -4}));
  // The first head's query and key are now (0, 1), so its scores are 2 and 1. The second's are 0.
  const double first = Sigmoid((2 - 1) / std::sqrt(2));
  EXPECT_THAT(Step(1, {1, 0, 0, 0}), Near({-1, -2 * first, -1.5, -2}));
}

TEST_F(AttentionTest, ReadsCachesThatTheCallerGives) {
  const Value turn = F32({1, 1, 2}, {1, 1});
  const Value none = F32({1, 1, 2}, {0, 0});
  const Value cache = F32({1, 2, 2, 2}, {0, 0, 0, 0, 5, 6, 7, 8});
  const Value only_the_cached = F32({1, 1, 2}, {-INFINITY, 0});
  EXPECT_EQ(RunModel(Build(), {F32({1, 1, 4}, {1, 2, 3, 4}), turn, none, only_the_cached, cache,
                               cache, Zeros(Type(kInt64, {1}))})[0],
            F32({1, 1, 4}, {-5, -6, -7, -8}));
}

TEST_F(AttentionTest, RefusesAPositionOutsideTheCacheAndStillWorks) {
  for (const int position : {-1, 2}) {
    EXPECT_THAT(ErrorOf([&] { Step(position, {1, 2, 3, 4}); }), HasSubstr("outside the cache"));
  }
  EXPECT_THAT(Step(0, {1, 2, 3, 4}), Near({-1, -2, -3, -4}));
}

}  // namespace
}  // namespace circlet::test
