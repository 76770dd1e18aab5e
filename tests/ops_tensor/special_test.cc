// Detection, audio, text, resource and StableHLO operators.

#include "backends/ref/text/fingerprint.h"
#include "helpers.h"
#include "ops/audio/spectrum.h"
#include "ops/detection/detection.h"
#include "ops/math/binary.h"
#include "ops/resource/hashtable.h"
#include "ops/resource/variable.h"
#include "ops/stablehlo/gather_scatter.h"
#include "ops/stablehlo/reduce_window.h"
#include "ops/text/text.h"

namespace circlet::test {
namespace {

const TensorType kHandle = Type(DataType::kResource);

// Three anchors, of which the first two coincide, and two classes after the background.
std::vector<Value> Detect(bool regular, int classes_per_detection) {
  const DetectionPostProcess op{3, classes_per_detection, 100, 2, regular, 0.25f, 0.5f, 1, 1, 1, 1};
  const Value codes = F32({1, 3, 4}, {0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0});
  const Value scores =
      Make(Type(DataType::kUint8, {1, 3, 3}, 0.125f, 0), {8, 7, 0, 8, 5, 6, 8, 1, 4});
  const Value anchors = F32({3, 4}, {1, 1, 2, 2, 1, 1, 2, 2, 5, 5, 2, 2});
  return EvalMany(op, {codes, scores, anchors}, {kFloat, kFloat, kFloat, kFloat});
}

TEST(DetectionPostProcess, FastSuppressionIgnoresClasses) {
  EXPECT_EQ(Detect(false, 1),
            std::vector({F32({1, 3, 4}, {0, 0, 2, 2, 6, 4, 8, 6, 0, 0, 0, 0}),
                         F32({1, 3}, {0, 1, 0}), F32({1, 3}, {0.875, 0.5, 0}), F32({1}, {2})}));
  EXPECT_EQ(Detect(false, 2)[2], F32({1, 6}, {0.875, 0, 0.5, 0.125, 0, 0}));
}

TEST(DetectionPostProcess, RegularSuppressionStaysWithinAClass) {
  const std::vector<Value> outputs = Detect(true, 1);
  EXPECT_EQ(outputs[1], F32({1, 3}, {0, 1, 1}));
  EXPECT_EQ(outputs[2], F32({1, 3}, {0.875, 0.75, 0.5}));
}

TEST(NonMaxSuppression, DropsOrLowersOverlappingBoxes) {
  // Box 1 is half of box 0, and given by its other corners.
  std::vector<Value> inputs = {F32({3, 4}, {0, 0, 2, 2, 2, 1, 0, 0, 5, 5, 6, 6}),
                               F32({3}, {1, 0.75, 0.5}), Scalar(3), F32({}, {0.5}), F32({}, {0})};
  EXPECT_EQ(EvalMany(NonMaxSuppressionV4{}, inputs, {kInt, kInt}),
            std::vector({Ints({0, 2, 0}), Scalar(2)}));
  inputs[3] = F32({}, {1});
  inputs.push_back(F32({}, {0.125}));
  const std::vector<Value> soft = EvalMany(NonMaxSuppressionV5{}, inputs, {kInt, kFloat, kInt});
  EXPECT_EQ(soft[0], Ints({0, 2, 1}));
  EXPECT_NEAR(soft[1].At(2), 0.75 / 2.7182818, 1e-6);
}

TEST(NonMaxSuppression, SelectsABoxOfNoAreaOnce) {
  const std::vector<Value> inputs = {F32({2, 4}, {1, 1, 1, 1, 0, 0, 2, 2}), F32({2}, {1, 0.5}),
                                     Scalar(2), F32({}, {0.5}), F32({}, {0})};
  EXPECT_EQ(EvalMany(NonMaxSuppressionV4{}, inputs, {kInt, kInt})[0], Ints({0, 1}));
}

TEST(Rfft2D, CropsAndPadsToTheLengths) {
  const TensorType complex = Type(DataType::kComplex64);
  const Value spectrum = Eval(Rfft2D{}, {F32({3, 2}, {1, 2, 3, 4, 9, 9}), Ints({2, 4})}, complex);
  EXPECT_EQ(spectrum.type.shape, Shape({2, 3}));
  EXPECT_THAT(spectrum.As<float>(),
              testing::Pointwise(testing::FloatNear(1e-6f),
                                 std::vector<float>{10, 0, 4, -6, -2, 0, -4, 0, -2, 2, 0, 0}));
  EXPECT_THAT(Refusal(Rfft2D{}, {Counting({1, 6}), Ints({1, 6})}, {complex}),
              HasSubstr("6 is not a power of two"));
}

// The expected values of the next four tests are TensorFlow 2.19's.
TEST(AudioSpectrogram, WindowsEachFrame) {
  const Value powers =
      Eval(AudioSpectrogram{4, 4, true}, {F32({8, 1}, {1, 2, 3, 4, 3, 1, -1, -4})});
  EXPECT_EQ(Difference(powers, F32({1, 2, 3}, {36, 10, 0, 6.25, 7.25, 0.25}), 1e-6), "");
}

TEST(Mfcc, MatchesTensorFlow) {
  const Mfcc op{.filterbank_channel_count = 8, .dct_coefficient_count = 4};
  EXPECT_EQ(Difference(Eval(op, {Counting({1, 1, 33}), Scalar(8000)}),
                       F32({1, 1, 4}, {8.950236, -2.4029877, -0.13595018, -0.30773398}), 1e-6),
            "");
  EXPECT_THAT(Refusal(op, {Counting({1, 1, 33}), Scalar(4000)}),
              HasSubstr("does not reach the upper limit"));
}

TEST(Fingerprint64, MatchesFarmHashAtEveryKindOfLength) {
  const std::pair<size_t, uint64_t> cases[] = {
      {4, 0x82bffd898958e540},   {7, 0xa2e0bff20db0a6a1},  {8, 0xad5a13e1e8e93b98},
      {16, 0x0efd25a0a34156d4},  {17, 0xbbb6a6f8f20d1f1c}, {32, 0x1a9d8199972cdf49},
      {33, 0xe8756ec1cb75524e},  {64, 0xf58504bb53decc4b}, {65, 0xc6a3282c3e793dbe},
      {128, 0x1c484c95f0ea5dd3}, {200, 0x074c7fcc26d66fb3}};
  for (const auto& [length, hash] : cases) {
    std::vector<uint8_t> key(length);
    std::iota(key.begin(), key.end(), 0);
    EXPECT_EQ(ref::Fingerprint64(std::as_bytes(std::span(key))), hash) << length;
  }
}

TEST(LshProjection, SparseSignaturesPackTheDenseBits) {
  const std::vector<Value> inputs = {Counting({2, 3}), Ints({12, 34, 56}), F32({3}, {0.5, -1, 2})};
  EXPECT_EQ(Eval(LshProjection{LshProjection::Type::kDense}, inputs, kInt),
            Ints({0, 0, 1, 1, 1, 0}));
  EXPECT_EQ(Eval(LshProjection{LshProjection::Type::kSparse}, inputs, kInt),
            Ints({0b0'001, 0b1'110}));
}

TEST(SkipGram, ListsAGramAfterThoseThatExtendIt) {
  const Value text = Strings({1}, {" a b\t\nc d"});
  EXPECT_EQ(Eval(SkipGram{2, 1}, {text}), Strings({5}, {"a b", "a c", "b c", "b d", "c d"}));
  EXPECT_EQ(Eval(SkipGram{2, 0, true}, {text}),
            Strings({7}, {"a b", "a", "b c", "b", "c d", "c", "d"}));
  EXPECT_EQ(Eval(SkipGram{5, 0, true}, {text}), Strings({0}, {}));
}

// Assigns its input to "v" and outputs the variable `read`, declared as `type`.
Model AssignThenRead(const std::string& read, const TensorType& type) {
  GraphBuilder graph;
  const TensorId value = graph.Input(Type(DataType::kFloat32, {2}));
  graph.AddMany(AssignVariable{}, {graph.Add(VarHandle{"", "v"}, {}, kHandle), value}, {});
  graph.Output(graph.Add(ReadVariable{}, {graph.Add(VarHandle{"", read}, {}, kHandle)}, type));
  return graph.Build();
}

TEST(Variable, IsFoundByItsName) {
  EXPECT_EQ(RunModel(AssignThenRead("v", Type(DataType::kFloat32, {2})), {Counting({2})})[0],
            Counting({2}));
  EXPECT_EQ(RunModel(AssignThenRead("v", kFloat), {Counting({5})})[0], Counting({5}));
}

TEST(Variable, IsCheckedAsItIsRead) {
  const auto error = [](const std::string& read, const TensorType& type) {
    return ErrorOf([&] { RunModel(AssignThenRead(read, type), {Counting({2})}); });
  };
  EXPECT_THAT(error("w", kFloat), HasSubstr("variable 'w' is read before it is assigned"));
  EXPECT_THAT(error("v", kInt), HasSubstr("holds float32; expected int32"));
  EXPECT_THAT(error("v", Type(DataType::kFloat32, {3})),
              HasSubstr("has shape [2], but the model declares [3]"));
}

// Inputs: keys, values, queries, default. Outputs: what is found, the size.
Session TableSession(const std::vector<Value>& inputs) {
  GraphBuilder graph;
  std::vector<TensorId> ids;
  ids.reserve(inputs.size());
  for (const Value& input : inputs) ids.push_back(graph.Input(input.type));
  const TensorId table =
      graph.Add(Hashtable{7, inputs[0].type.dtype, inputs[1].type.dtype}, {}, kHandle);
  graph.AddMany(HashtableImport{}, {table, ids[0], ids[1]}, {});
  graph.Output(graph.Add(HashtableFind{}, {table, ids[2], ids[3]}, inputs[1].type));
  graph.Output(graph.Add(HashtableSize{}, {table}, kLong));
  return Session(CompiledModel(graph.Build(), On("ref")));
}

TEST(Hashtable, KeepsItsFirstImportUntilAReset) {
  std::vector<Value> inputs = {Strings({3}, {"b", "a", "b"}), I64({3}, {1, 2, 3}),
                               Strings({3}, {"a", "b", "c"}), I64({}, {-1})};
  Session session = TableSession(inputs);
  EXPECT_EQ(RunSession(session, inputs), std::vector({I64({3}, {2, 1, -1}), I64({1}, {2})}));
  inputs[1] = I64({3}, {4, 5, 6});
  EXPECT_EQ(RunSession(session, inputs)[0], I64({3}, {2, 1, -1}));
  session.ResetState();
  EXPECT_EQ(RunSession(session, inputs)[0], I64({3}, {5, 4, -1}));
}

TEST(Hashtable, MapsNumbersToStrings) {
  const std::vector<Value> inputs = {I64({2}, {300, -1}), Strings({2}, {"x", "yz"}),
                                     I64({2}, {-1, 0}), Strings({}, {"?"})};
  Session session = TableSession(inputs);
  EXPECT_EQ(RunSession(session, inputs)[0], Strings({2}, {"yz", "?"}));
}

// Runs an operator whose body, subgraph 1, applies `body` or, given null, returns its second input.
Value EvalWithBody(const Op& op, const Op* body, const std::vector<Value>& inputs) {
  GraphBuilder graph;
  graph.BeginSubgraph();
  const std::vector<TensorId> pair = {graph.Input(kFloat), graph.Input(kFloat)};
  graph.Output(body != nullptr ? graph.Add(*body, pair) : pair[1]);
  graph.Resume(0);
  std::vector<TensorId> ids;
  ids.reserve(inputs.size());
  for (const Value& input : inputs) ids.push_back(graph.Input(input.type));
  graph.Output(graph.Add(op, ids));
  return RunModel(graph.Build(), inputs)[0];
}

TEST(StablehloGather, ClampsEachWindow) {
  EXPECT_EQ(Eval(StablehloGather{{1}, {0}, {0}, 1, {1, 2}}, {Counting({3, 2}), Ints({9, -9})}),
            F32({2, 2}, {5, 6, 1, 2}));
  // The starts are columns, given as (x, y), and the window's axis comes first.
  EXPECT_EQ(Eval(StablehloGather{{0}, {1}, {1, 0}, 0, {2, 1}},
                 {Counting({3, 2}), I32({2, 2}, {1, 0, 0, 1})}),
            F32({2, 2}, {2, 3, 4, 5}));
  EXPECT_THAT(Refusal(StablehloGather{{1}, {0}, {0}, 1, {1, 3}}, {Counting({3, 2}), Ints({0})}),
              HasSubstr("do not fit [3,2]"));
}

TEST(StablehloScatter, CombinesByItsBodyAndDropsWhatIsOutside) {
  const StablehloScatter op{{1}, {}, {0}, 1, 1};
  const std::vector<Value> inputs = {Counting({3}), Ints({2, -1, 2}),
                                     F32({3, 2}, {10, 20, 30, 40, 50, 60})};
  const Op add = Add{};
  EXPECT_EQ(EvalWithBody(op, &add, inputs), F32({3}, {41, 2, 63}));
  EXPECT_EQ(EvalWithBody(op, nullptr, inputs), F32({3}, {40, 2, 50}));
  for (const Op& other : {Op(Sub{}), Op(Add{.activation = Activation::kRelu})}) {
    EXPECT_THAT(ErrorOf([&] { EvalWithBody(op, &other, inputs); }), HasSubstr("body"));
  }
}

TEST(ReduceWindow, PadsAndDilatesWithTheInitialValue) {
  const Op add = Add{};
  // Windows of 2, two apart, over 0 1 0 2 0 3.
  EXPECT_EQ(EvalWithBody(StablehloReduceWindow{{2}, {1}, {2}, {2}, {1, 0}, 1}, &add,
                         {Counting({3}), F32({}, {0})}),
            F32({4}, {0, 3, 0, 5}));
  EXPECT_EQ(Eval(ReduceWindow{ReduceWindow::Function::kMaximum},
                 {Counting({2, 4}), F32({}, {7}), Ints({2, 2}), Ints({1, 2}), Ints({1, 1})}),
            F32({1, 2}, {7, 8}));
}

}  // namespace
}  // namespace circlet::test
