// Operators from outside TFLite's own set: TensorFlow's, StableHLO's, MediaPipe's and odml's.

#include <gmock/gmock.h>

#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "compiler/loops.h"
#include "ops/control/control_flow.h"
#include "ops/detection/landmarks.h"
#include "ops/list/tensor_list.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/unary.h"
#include "ops/stablehlo/sort.h"
#include "ops/tensor/generate.h"
#include "ops/transformer/kv_cache.h"
#include "ops/unknown.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;
using testing::HasSubstr;

// A node as the reader leaves one that it has no definition for.
TensorId AddForeign(GraphBuilder& g, const std::string& code, const std::vector<TensorId>& inputs,
                    const Attributes& options = {}, DataType output = kFloat32) {
  const TensorId id = g.AddCustom(code, inputs, Type(output));
  Node& node = g.subgraph().nodes.back();
  node.op = UnknownOp{"", options};
  node.custom = !code.starts_with("STABLEHLO_");
  node.stored_options = std::make_shared<Attributes>(options);
  return id;
}

// The first operand is the model's input, and the others are constants.
Value RunForeign(const std::string& code, const std::vector<Value>& operands,
                 const Attributes& options = {}) {
  GraphBuilder g;
  std::vector<TensorId> ids = {g.Input(operands[0].type)};
  for (size_t i = 1; i < operands.size(); ++i) ids.push_back(g.Constant(operands[i]));
  g.Output(AddForeign(g, code, ids, options));
  EXPECT_EQ(DifferenceFromRef(g.Build(), {operands[0]}, On("cpu")), "");
  return RunModel(g.Build(), {operands[0]})[0];
}

Attribute Text(const char* name, const char* text) { return {.name = name, .text = text}; }

TEST(Flex, ATwinTakesTheOptionsThatItKnows) {
  const std::vector<Value> operands = {F32({3}, {1, 2, 3}), I32({}, {0})};
  EXPECT_EQ(RunForeign("FlexCumsum", operands, {{"reverse", {1}}, {"Tidx", {2}}}),
            F32({3}, {6, 5, 3}));
  EXPECT_THAT(ErrorOf([&] {
                RunForeign("FlexCumsum", operands, {{"sideways", {1}}});
              }),
              HasSubstr("option sideways is not implemented"));
  EXPECT_THAT(ErrorOf([&] {
                RunForeign("FlexTan", operands, {{"sideways", {1}}});
              }),
              HasSubstr("option sideways is not implemented"));
}

TEST(Flex, Conv2DTakesChannelsFirstAndExplicitPadding) {
  EXPECT_EQ(RunForeign("FlexConv2D", {F32({1, 2, 1, 2}, {1, 2, 3, 4}), F32({1, 1, 2, 1}, {10, 1})},
                       {Text("data_format", "NCHW"),
                        Text("padding", "EXPLICIT"),
                        {"explicit_paddings", {0, 0, 0, 0, 0, 0, 1, 0}}}),
            F32({1, 1, 1, 3}, {0, 13, 24}));
}

TEST(Flex, PoolsVolumes) {
  const Value volume = F32({1, 3, 1, 2, 1}, {1, 3, 5, 7, 9, 13});
  const Attributes window = {
      Text("padding", "SAME"), {"ksize", {1, 2, 1, 2, 1}}, {"strides", {1, 2, 1, 2, 1}}};
  EXPECT_EQ(RunForeign("FlexMaxPool3D", {volume}, window), F32({1, 2, 1, 1, 1}, {7, 13}));
  EXPECT_EQ(RunForeign("FlexAvgPool3D", {volume}, window), F32({1, 2, 1, 1, 1}, {4, 11}));
}

TEST(Flex, ScattersIntoATensor) {
  const std::vector<Value> operands = {F32({2, 2}, {1, 2, 3, 4}), I32({1, 1}, {1}),
                                       F32({1, 2}, {9, 0})};
  EXPECT_EQ(RunForeign("FlexTensorScatterUpdate", operands), F32({2, 2}, {1, 2, 9, 0}));
  EXPECT_EQ(RunForeign("FlexTensorScatterSub", operands), F32({2, 2}, {1, 2, -6, 4}));
}

TEST(Flex, AnOperatorThatWeLackBlocksOnlyTheSignatureThatReachesIt) {
  for (const int blocked : {0, 1}) {
    GraphBuilder g;
    for (const int subgraph : {0, 1}) {
      if (subgraph > 0) g.BeginSubgraph();
      const TensorId x = g.Input(Type(kFloat32, {1}));
      g.Output(subgraph == blocked ? AddForeign(g, "FlexDecodeJpeg", {x}) : g.Add(Neg{}, {x}));
      g.graph().signatures.push_back({subgraph == blocked ? "decode" : "negate", subgraph});
    }
    Session session{CompiledModel(g.Build())};
    session.SelectSignature("decode");
    EXPECT_THAT(ErrorOf([&] { session.Run(); }), HasSubstr("Unsupported operator: FlexDecodeJpeg"));
    session.SelectSignature("negate");
    EXPECT_EQ(RunSession(session, {F32({1}, {2})})[0], F32({1}, {-2}));
  }
}

TEST(TensorList, IsAValueWhoseUnsetElementsAreZeros) {
  GraphBuilder g;
  const TensorType list = Type(kOpaque), real = Type(kFloat32);
  const TensorId pair = g.Input(Type(kFloat32, {2})), index = g.Input(Type(kInt32));
  const TensorId unknown = g.Constant(I32({}, {-1})), two = g.Constant(I32({}, {2}));
  const TensorId blank = g.Add(TensorListReserve{}, {unknown, two}, list);
  const TensorId set = g.Add(TensorListSetItem{}, {blank, index, pair}, list);
  const TensorId longer = g.Add(TensorListPushBack{}, {set, g.Add(Neg{}, {pair})}, list);
  g.Output(g.Add(TensorListStack{}, {set, unknown}, real));
  g.Output(g.AddMany(TensorListConcat{}, {longer, g.Constant(Ints({2})), g.Constant(Ints({}))},
                     {real, Type(kInt64)})[0]);
  g.Output(g.AddMany(TensorListPopBack{}, {longer, unknown}, {list, real})[1]);
  g.Output(g.Add(TensorListGetItem{}, {blank, index, g.Constant(Ints({1}))}, real));
  const auto run = [&](double at) {
    return RunModel(g.Build(), {F32({2}, {3, 4}), I32({}, {at})});
  };
  EXPECT_EQ(run(1), std::vector({F32({2, 2}, {0, 0, 3, 4}), F32({6}, {0, 0, 3, 4, -3, -4}),
                                 F32({2}, {-3, -4}), F32({1}, {0})}));
  EXPECT_THAT(ErrorOf([&] { run(2); }), HasSubstr("index 2 is out of range [0, 2)"));
}

// For t below `turns`, one list gets the sum of its last element and t. In a second, an element
// keeps changing its size. A third's element is set to t + 1, and then its old value is added up.
TEST(TensorList, ALoopEditsItInPlaceUnlessTheOldOneIsStillRead) {
  GraphBuilder g;
  const TensorType list = Type(kOpaque), index = Type(kInt32);
  enum { kT, kTurns, kSums, kEdited, kCopied, kTotal };
  const std::vector<TensorType> types = {index, index, list, list, list, index};
  const auto number = [&](double value) { return g.Constant(I32({}, {value})); };
  const auto inputs = [&] {
    std::vector<TensorId> ids;
    ids.reserve(types.size());
    for (const TensorType& type : types) ids.push_back(g.Input(type));
    return ids;
  };
  const TensorId zero = g.Add(TensorListFromTensor{}, {g.Constant(Ints({0})), number(-1)}, list);
  const std::vector<TensorId> last =
      g.AddMany(While{1, 2}, {number(0), g.Input(index), zero, zero, zero, number(0)}, types);
  g.Output(g.Add(TensorListStack{}, {last[kSums], number(-1)}, index));
  g.Output(g.Add(TensorListGetItem{}, {last[kEdited], number(0), number(-1)}, index));
  g.Output(last[kTotal]);
  g.Output(g.Add(TensorListStack{}, {zero, number(-1)}, index));

  g.BeginSubgraph();
  std::vector<TensorId> v = inputs();
  g.Output(g.Add(Less{}, {v[kT], v[kTurns]}, Type(kBool)));

  g.BeginSubgraph();
  v = inputs();
  const TensorId before = g.Add(TensorListGetItem{}, {v[kSums], v[kT], number(-1)}, index);
  const TensorId size = g.Add(FloorMod{}, {v[kT], number(50)}, index);
  const TensorId range = g.Add(RangeOp{}, {number(0), size, number(1)}, index);
  const TensorId next = g.Add(Add{}, {v[kT], number(1)});
  g.Output(next);
  g.Output(v[kTurns]);
  g.Output(g.Add(TensorListPushBack{}, {v[kSums], g.Add(Add{}, {before, v[kT]}, index)}, list));
  g.Output(g.Add(TensorListSetItem{}, {v[kEdited], number(0), range}, list));
  g.Output(g.Add(TensorListSetItem{}, {v[kCopied], number(0), next}, list));
  const TensorId old = g.Add(TensorListGetItem{}, {v[kCopied], number(0), number(-1)}, index);
  g.Output(g.Add(Add{}, {v[kTotal], old}, index));

  EXPECT_EQ(AnalyzeLoop(g.graph(), g.graph().subgraphs[0].nodes[1]).edited_lists,
            std::vector<int>({kSums, kEdited}));
  Session session{CompiledModel(g.Build())};
  for (const int64_t turns : {304, 54}) {
    std::vector<int64_t> sums;
    for (int64_t t = 0; t <= turns; ++t) sums.push_back(t * (t - 1) / 2);
    EXPECT_EQ(RunSession(session, {I32({}, {static_cast<double>(turns)})}),
              std::vector({Ints(sums), Ints({0, 1, 2}), I32({}, {static_cast<double>(sums.back())}),
                           Ints({0})}));
  }
}

TEST(StablehloSort, MovesEveryInputByTheComparatorsKey) {
  const auto sort = [](int64_t direction) {
    GraphBuilder g;
    const TensorId keys = g.Input(Type(kFloat32, {4})), others = g.Input(Type(kInt32, {4}));
    const int comparator = g.BeginSubgraph();
    const TensorId a = g.Input(Type(kFloat32)), b = g.Input(Type(kFloat32));
    for (int i = 0; i < 2; ++i) g.Input(Type(kInt32));
    g.Output(
        AddForeign(g, "STABLEHLO_COMPARE", {a, b}, {{"comparison_direction", {direction}}}, kBool));
    g.Resume(0);
    g.Output(g.AddMany(StablehloSort{.comparator = comparator}, {keys, others},
                       {Type(kFloat32), Type(kInt32)})[1]);
    return RunModel(g.Build(), {F32({4}, {2, NAN, -1, 2}), Ints({0, 1, 2, 3})})[0];
  };
  constexpr int64_t kEqual = 0, kGreater = 3, kLess = 5;
  EXPECT_EQ(sort(kLess), Ints({2, 0, 3, 1}));
  EXPECT_EQ(sort(kGreater), Ints({1, 0, 3, 2}));
  EXPECT_THAT(ErrorOf([&] { sort(kEqual); }), HasSubstr("does more than compare keys"));
}

// Channels first, as litert-torch writes it. The values lie along the last axis.
TEST(StablehloConvolution, DilatesItsInputInOneToThreeDimensions) {
  for (const int axes : {1, 2, 3}) {
    const auto list = [&](int64_t others, std::vector<int64_t> last) {
      last.insert(last.begin(), last.size() * (axes - 1), others);
      return last;
    };
    const auto row = [&](const std::vector<double>& values) {
      return F32(Shape{std::ssize(values)}.PaddedTo(axes + 2), values);
    };
    std::vector<int64_t> spatial = {2, 3, 4};
    spatial.resize(axes);
    const Attributes options = {{"padding", list(0, {2, 0})},
                                {"lhs_dilation", list(1, {2})},
                                {"input_feature_dimension", {1}},
                                {"kernel_input_feature_dimension", {1}},
                                {"output_feature_dimension", {1}},
                                {"input_spatial_dimensions", spatial},
                                {"kernel_spatial_dimensions", spatial},
                                {"output_spatial_dimensions", spatial},
                                {"feature_group_count", {1}}};
    EXPECT_EQ(RunForeign("STABLEHLO_CONVOLUTION", {row({1, 2, 3}), row({10, 1})}, options),
              row({0, 1, 10, 2, 20, 3}));
  }
}

TEST(OdmlAttention, SharesKeyHeadsAndAddsItsMask) {
  // Two query heads over one key head. The first prefers key 0; the last key is masked.
  const Value result =
      RunForeign("odml.scaled_dot_product_attention",
                 {F32({1, 1, 2, 1}, {std::log(3.0), 0}), F32({1, 3, 1, 1}, {2, 0, 9}),
                  F32({1, 3, 1, 1}, {4, 8, 99}), F32({1, 1, 1, 3}, {0, 0, -INFINITY})},
                 {{.name = "scale", .floats = {0.5}}});
  EXPECT_EQ(Difference(result, F32({1, 1, 2, 1}, {5, 6}), 1e-6), "");
}

Value Entries(const std::vector<double>& values) {
  return F32({1, std::ssize(values), 1, 1}, values);
}

TEST(OdmlCache, OfTheSessionSlidesOnceItIsFull) {
  GraphBuilder g;
  const TensorId positions = g.Input(Type(kInt64, {2})), keys = g.Input(Entries({0, 0}).type);
  g.Output(g.AddMany(UpdateKvCache{.capacity = 3}, {positions, keys, g.Add(Neg{}, {keys})},
                     {Type(kFloat32), Type(kFloat32)})[1]);
  Session session{CompiledModel(g.Build())};
  const auto update = [&](double first, const std::vector<double>& values) {
    return RunSession(session, {Make(Type(kInt64, {2}), {first, first + 1}), Entries(values)})[0];
  };
  EXPECT_EQ(update(0, {1, 2}), Entries({-1, -2, 0}));
  EXPECT_EQ(update(2, {3, 4}), Entries({-2, -3, -4}));
  EXPECT_THAT(ErrorOf([&] { update(0, {5, 6}); }), HasSubstr("position 0 is out of reach"));
  session.ResetState();
  EXPECT_EQ(update(1, {5, 6}), Entries({0, -5, -6}));
}

TEST(OdmlCache, OfTheCallerIgnoresPositionsThatArePadding) {
  const Value cache = Entries({1, 2, 3}), update = Entries({7, 8});
  EXPECT_EQ(EvalMany(UpdateExternalKvCache{}, {cache, cache, Ints({1, 0}), update, Entries({5, 6})},
                     {cache.type, cache.type}),
            std::vector({Entries({1, 7, 3}), Entries({1, 5, 3})}));
}

TEST(Landmarks, GiveACropThatIsSampledAndMappedBack) {
  // The line from landmark 0 to 1 points down, so the crop is turned by a quarter.
  const LandmarksToTransformMatrix op = {
      .subset = {0, 1, 2}, .right = 1, .height = 2, .width = 2, .scale_x = 1, .scale_y = 1};
  const Value matrix = Eval(op, {F32({1, 3, 3}, {3, 1, 0, 3, 3, 0, 1, 3, 0})});
  EXPECT_EQ(
      Difference(matrix, F32({1, 4, 4}, {0, -1, 0, 3, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 1}), 1e-6),
      "");
  const Value image = F32({1, 4, 4, 1}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15});
  EXPECT_EQ(Difference(Eval(TransformTensorBilinear{.height = 2, .width = 2}, {image, matrix}),
                       F32({1, 2, 2, 1}, {6, 10, 5, 9}), 1e-5),
            "");
  EXPECT_EQ(Difference(Eval(TransformLandmarks{}, {F32({1, 1, 3}, {2, 0, 7}), matrix}),
                       F32({1, 1, 3}, {3, 3, 7}), 1e-6),
            "");
}

}  // namespace
}  // namespace circlet::test
