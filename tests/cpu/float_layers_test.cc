#include <gmock/gmock.h>

#include <bit>

#include "cpu/every_isa.h"
#include "cpu/float_graph.h"
#include "ops/math/binary.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"

namespace circlet::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// Ends the graph at `output`, and expects the float kernels to run all of it as `ref` does.
Model Check(FloatGraph& graph, TensorId output, double tolerance = 1e-4) {
  graph.Output(output);
  const Model model = graph.Build();
  EXPECT_THAT(StepsOf(model, On("cpu")), Each(StartsWith("cpu:f32_")));
  EXPECT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, graph.rng), tolerance), "");
  return model;
}

// With --gtest_shuffle each repetition draws other graphs.
template <typename Draw>
void ForSeeds(int count, const Draw& draw) {
  for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(Format("seed {}", seed));
    FloatGraph graph(seed + 1000 * testing::UnitTest::GetInstance()->random_seed() *
                                GTEST_FLAG_GET(shuffle));
    draw(graph, graph.rng);
  }
}

int64_t Channels(Rng& rng) {
  return rng.Chance(0.5) ? rng.Int(1, 40) : rng.Pick({1, 3, 8, 16, 24, 32, 48, 72, 128});
}

Activation AnyClamp(Rng& rng) {
  return rng.Pick({Activation::kNone, Activation::kRelu, Activation::kRelu6});
}

Window AnyWindow(Rng& rng, bool dilated = true) {
  const auto often_one = [&](int most) {
    return rng.Chance(0.6) ? 1 : static_cast<int>(rng.Int(1, most));
  };
  Window window = {rng.Pick({Padding::kSame, Padding::kValid}), often_one(3), often_one(3)};
  if (dilated)
    window = {window.padding, window.stride_h, window.stride_w, often_one(2), often_one(2)};
  return window;
}

// Large enough for a window of this many taps.
TensorId AnyImage(FloatGraph& graph, int64_t height, int64_t width, int64_t channels) {
  Rng& rng = graph.rng;
  return graph.Image({rng.Pick({1, 1, 2, 3}), 2 * height - 1 + rng.Int(0, 9),
                      2 * width - 1 + rng.Int(0, 20), channels});
}

TEST(FloatLayers, ConvolutionsMatch) {
  ForSeeds(120, [](FloatGraph& graph, Rng& rng) {
    const int64_t height = rng.Pick({1, 1, 2, 3, 5}), width = rng.Pick({1, 1, 2, 3, 7});
    const int64_t groups = rng.Pick({1, 1, 1, 2, 3});
    const TensorId input =
        AnyImage(graph, height, width, groups * (groups > 1 ? rng.Int(1, 20) : Channels(rng)));
    const Conv2D op = {AnyWindow(rng), AnyClamp(rng)};
    Check(graph, graph.Conv(input, height, width, groups * Channels(rng), op, groups));
  });
}

TEST(FloatLayers, DepthwiseConvolutionsMatch) {
  ForSeeds(150, [](FloatGraph& graph, Rng& rng) {
    const int64_t height = rng.Pick({1, 2, 3, 3, 5}), width = rng.Pick({1, 3, 3, 4, 5, 5, 7});
    const TensorId input = AnyImage(graph, height, width, Channels(rng));
    const DepthwiseConv2D op = {AnyWindow(rng), AnyClamp(rng)};
    Check(graph, graph.Depthwise(input, height, width, op, rng.Pick({1, 1, 1, 1, 2, 3})));
  });
}

TEST(FloatLayers, WindowsMayBeLargerThanTheImage) {
  ForSeeds(90, [](FloatGraph& graph, Rng& rng) {
    const TensorId input = graph.Image({1, rng.Int(1, 4), rng.Int(1, 6), Channels(rng)});
    const int height = rng.Pick({1, 3, 5, 8}), width = rng.Pick({3, 5, 7});
    const int64_t kind = rng.Int(0, 3);
    Window window = AnyWindow(rng, kind < 2);
    window.padding = Padding::kSame;
    if (kind == 0) Check(graph, graph.Conv(input, height, width, Channels(rng), {window}));
    if (kind == 1) Check(graph, graph.Depthwise(input, height, width, {window}));
    if (kind == 2) Check(graph, graph.Add(MaxPool2D{{window, height, width}}, {input}));
    if (kind == 3) Check(graph, graph.Add(AveragePool2D{{window, height, width}}, {input}));
  });
}

TEST(FloatLayers, AnInputResizedToMoreGroupsGetsWeightsPackedForThem) {
  FloatGraph graph(1);
  graph.Output(graph.Conv(graph.Image({1, 5, 6, 3}), 2, 2, 24));
  const Model model = graph.Build();
  Session cpu(CompiledModel(model, On("cpu")));
  Session ref(CompiledModel(model, On("ref")));
  for (const int64_t channels : {3, 6, 12, 3}) {
    const Value input = Random(Type(DataType::kFloat32, {1, 5, 6, channels}), graph.rng);
    EXPECT_EQ(Difference(RunSession(cpu, {input})[0], RunSession(ref, {input})[0], 1e-4), "");
  }
}

TEST(FloatLayers, HalfPrecisionWeightsAreWidened) {
  FloatGraph graph(1);
  const TensorId weights = graph.Constant(Random(Type(DataType::kFloat16, {19, 33}), graph.rng));
  Check(graph, graph.Add(FullyConnected{}, {graph.Image({5, 33}), weights}));
}

TEST(FloatLayers, AHugeConvolutionCanBeCancelled) {
  FloatGraph graph(1);
  const TensorId input = graph.Image({1, 512, 512, 4});
  graph.Output(graph.Conv(input, 200, 200, 16));
  Session session(CompiledModel(graph.Build(), On("cpu")));
  EXPECT_THAT(ErrorOf([&] { session.Run({.timeout = std::chrono::milliseconds(20)}); }),
              HasSubstr("time"));
}

TEST(FloatLayers, TheCallerKeepsItsSubnormalNumbers) {
  FloatGraph graph(1);
  Check(graph, graph.Conv(graph.Image({1, 4, 4, 4}), 1, 1, 4));
  const volatile float smallest_normal = 0x1p-126f;
  EXPECT_NE(std::bit_cast<uint32_t>(smallest_normal / 2), 0u);
}

TEST(FloatLayers, TransposedConvolutionsMatch) {
  ForSeeds(60, [](FloatGraph& graph, Rng& rng) {
    const int64_t height = rng.Int(2, 5), width = rng.Int(2, 5), inputs = Channels(rng);
    const int64_t outputs = rng.Pick({1, 2, 5, 16, 21});
    const Window window = AnyWindow(rng, false);
    const TensorId input = AnyImage(graph, 1, 1, inputs);
    const TensorId weights = graph.Weights({outputs, height, width, inputs}, inputs);
    const TensorId bias = graph.Weights({outputs}, 4);
    const TensorId shape = graph.Constant(
        Ints(window.SpreadShape(graph.ShapeOf(input), height, width, outputs).ToVector()));
    Check(graph, rng.Chance(0.5) ? graph.Add(TransposeConvBias{window}, {input, weights, bias})
                                 : graph.Add(TransposeConv{window, AnyClamp(rng)},
                                             {shape, weights, input, bias}, graph.TypeOf(input)));
  });
}

TEST(FloatLayers, PoolsAndMeansMatch) {
  ForSeeds(80, [](FloatGraph& graph, Rng& rng) {
    const Pool2D pool = {AnyWindow(rng, false), static_cast<int>(rng.Int(1, 4)),
                         static_cast<int>(rng.Int(1, 4)), AnyClamp(rng)};
    TensorId image = AnyImage(graph, pool.filter_height, pool.filter_width, Channels(rng));
    const int64_t kind = rng.Int(0, 2);
    if (kind == 0) image = graph.Add(MaxPool2D{pool}, {image});
    if (kind == 1) image = graph.Add(AveragePool2D{pool}, {image});
    if (kind == 2)
      image = graph.Add(Mean{{rng.Chance(0.5)}}, {image, graph.Constant(Ints({-2, 1}))});
    Check(graph, image);
  });
}

TEST(FloatLayers, FullyConnectedMatchesWithConstantOrComputedWeights) {
  ForSeeds(60, [](FloatGraph& graph, Rng& rng) {
    const int64_t rows = rng.Pick({1, 1, 2, 7, 49, 130}), columns = Channels(rng) + rng.Int(0, 40);
    const int64_t depth = rng.Chance(0.2) ? rng.Int(1000, 2500) : Channels(rng);
    const TensorId input = graph.Image({rows, depth});
    const TensorId weights =
        rng.Chance(0.3) ? graph.Image({columns, depth}) : graph.Weights({columns, depth}, depth);
    const TensorId bias = rng.Chance(0.3) ? kAbsent : graph.Weights({columns}, 4);
    Check(graph, graph.Add(FullyConnected{rng.Pick({Activation::kNone, Activation::kRelu})},
                           {input, weights, bias}));
  });
}

TEST(FloatLayers, BatchMatMulMatches) {
  ForSeeds(60, [](FloatGraph& graph, Rng& rng) {
    const BatchMatMul op = {rng.Chance(0.3), rng.Chance(0.5)};
    const int64_t rows = Channels(rng), depth = Channels(rng), columns = Channels(rng);
    const auto matrices = [&](bool swapped, int64_t height, int64_t width) {
      return Shape{rng.Pick({1, 2}), rng.Pick({1, 3}), swapped ? width : height,
                   swapped ? height : width};
    };
    const TensorId left = graph.Image(matrices(op.adj_x, rows, depth));
    const Shape shape = matrices(op.adj_y, depth, columns);
    Check(graph, graph.Add(op, {left, rng.Chance(0.5) ? graph.Image(shape)
                                                      : graph.Weights(shape, depth)}));
  });
}

TEST(FloatLayers, WinogradMatchesForEveryFilterItTakes) {
  const std::pair<int64_t, int64_t> filters[] = {{3, 3}, {5, 5}, {1, 3}, {3, 1},
                                                 {1, 5}, {5, 1}, {1, 7}, {7, 1}};
  size_t next = 0;
  ForSeeds(16, [&](FloatGraph& graph, Rng& rng) {
    const auto [height, width] = filters[next++ % std::size(filters)];
    const TensorId input = graph.Image({1, rng.Int(15, 16), rng.Int(15, 16), rng.Int(110, 130)});
    const Conv2D op = {{height == width ? Padding::kValid : Padding::kSame}};
    TensorId output = graph.Conv(input, height, width, rng.Int(110, 130), op);
    if (rng.Chance(0.5))
      output = graph.Add(Add{Activation::kRelu}, {output, graph.Image(graph.ShapeOf(output))});
    if (rng.Chance(0.5)) output = graph.Add(HardSwish{}, {output});
    EXPECT_THAT(StepsOf(Check(graph, output), On("cpu")), ElementsAre("cpu:f32_winograd"));
  });
}

TEST(FloatLayers, WideFiltersWithFewChannelsUseWinogradByRows) {
  int by_rows = 0;
  ForSeeds(9, [&](FloatGraph& graph, Rng& rng) {
    const TensorId image = graph.Image({1, rng.Int(18, 20), rng.Int(110, 130), 3});
    const TensorId input = graph.Conv(image, 1, 1, rng.Pick({1, 5, 19}));
    const Conv2D op = {{Padding::kSame, 1, rng.Pick({1, 3})}, AnyClamp(rng)};
    const Model model = Check(graph, graph.Conv(input, rng.Pick({3, 5, 7}), 31, rng.Int(6, 9), op));
    by_rows += testing::Value(StepsOf(model, On("cpu")), Contains("cpu:f32_row_winograd"));
  });
  // These outputs nearly fill vectors of four lanes, so there a direct convolution wins some.
  const std::string_view isa = cpu::IsaName(cpu::SelectIsa());
  EXPECT_GE(by_rows, isa == "sse4" || isa.starts_with("neon") ? 3 : 9);
}

std::vector<double> Numbers(const Value& value) {
  std::vector<double> numbers(value.type.elements());
  for (int64_t i = 0; i < std::ssize(numbers); ++i) numbers[i] = value.At(i);
  return numbers;
}

// Puts `hole` in a few pixels of the one input. An output that reads a huge value is compared on
// the scale of that; any other must be as close to `ref` as it is without holes.
void ExpectHolesToStayInTheirWindows(FloatGraph& graph, TensorId output, std::string_view step) {
  graph.Output(output);
  const Model model = graph.Build();
  EXPECT_THAT(StepsOf(model, On("cpu")), Contains(HasSubstr(step)));
  const Value plain = RandomInputs(model, graph.rng)[0];
  const std::vector<double> usual = Numbers(RunModel(model, {plain}, On("ref"))[0]);
  for (const double hole : {std::nan(""), HUGE_VAL, -3.4e38, -9999.0}) {
    std::vector<double> values = Numbers(plain);
    for (int i = 0; i < 6; ++i) values[graph.rng.Int(0, std::ssize(values) - 1)] = hole;
    const Value input = F32(plain.type.shape, values);
    const std::vector<double> expected = Numbers(RunModel(model, {input}, On("ref"))[0]);
    for (const cpu::Isa isa : cpu::MachineIsas()) {
      const IsaCap cap(isa);
      const std::vector<double> actual = Numbers(RunModel(model, {input}, On("cpu", 2))[0]);
      for (size_t i = 0; i < actual.size(); ++i) {
        if (std::isnan(expected[i])) {
          ASSERT_TRUE(std::isnan(actual[i])) << hole << " at " << i;
        } else if (actual[i] != expected[i]) {
          ASSERT_NEAR(actual[i], expected[i],
                      expected[i] == usual[i] ? 1e-4 : 1e-4 * std::abs(hole))
              << hole << " at " << i;
        }
      }
    }
  }
}

TEST(FloatLayers, WinogradKeepsHolesInTheirWindows) {
  for (const auto& [height, width] : {std::pair{3, 3}, {5, 5}, {1, 7}, {3, 1}}) {
    FloatGraph graph(height);
    const TensorId conv = graph.Conv(graph.Image({1, 15, 18, 110}), height, width, 100);
    ExpectHolesToStayInTheirWindows(graph, graph.Add(LeakyRelu{{}, 0.5}, {conv}), "winograd");
  }
  FloatGraph graph(1);
  ExpectHolesToStayInTheirWindows(graph, graph.Conv(graph.Image({1, 19, 120, 5}), 7, 31, 8),
                                  "row_winograd");
}

TEST(FloatLayers, FoldedAndTransposedConvolutionsKeepHolesInTheirWindows) {
  FloatGraph folded(1);
  ExpectHolesToStayInTheirWindows(folded, folded.Conv(folded.Image({2, 9, 30, 1}), 3, 3, 1),
                                  "folded_conv");
  for (const auto& [size, outputs] : {std::pair{3, 2}, {3, 37}, {1, 20}}) {
    FloatGraph graph(size);
    const TensorId output = graph.Add(
        TransposeConv{{Padding::kSame, 2, 2}},
        {graph.Constant(Ints({1, 18, 22, outputs})), graph.Weights({outputs, size, size, 6}, 54),
         graph.Image({1, 9, 11, 6}), graph.Weights({outputs}, 4)},
        Type(DataType::kFloat32));
    ExpectHolesToStayInTheirWindows(graph, output, "spread");
  }
}

TEST(FloatLayers, PixelsThatOnlyStridedLayersWouldReadAreSkipped) {
  ForSeeds(6, [](FloatGraph& graph, Rng& rng) {
    const TensorId input =
        graph.Conv(graph.Image({1, rng.Int(9, 30), rng.Int(9, 30), 3}), 1, 1, 24);
    const TensorId branch = graph.Conv(graph.Conv(input, 3, 3, 8), 1, 1, 24);
    const TensorId sum = graph.Add(Add{Activation::kRelu}, {input, branch});
    const Conv2D strided = {{Padding::kValid, 2, rng.Pick({1, 2, 3})}};
    graph.Output(graph.Conv(sum, 1, 1, 5, strided));
    EXPECT_THAT(StepsOf(Check(graph, graph.Conv(sum, 1, 1, 40, strided)), On("cpu")),
                Contains(HasSubstr("copy")));
  });
}

TEST(FloatLayers, ResizesMatch) {
  ForSeeds(40, [](FloatGraph& graph, Rng& rng) {
    const int64_t mode = rng.Int(0, 2);
    const TensorId size = graph.Constant(Ints({rng.Int(1, 30), rng.Int(1, 30)}));
    Check(graph, graph.Add(ResizeBilinear{{mode == 1, mode == 2}},
                           {AnyImage(graph, 1, 1, Channels(rng)), size}));
  });
}

TEST(FloatLayers, APointwiseConvolutionMovesBeforeAnUpsamplingOrAnAverage) {
  FloatGraph graph(1);
  const TensorId size = graph.Constant(Ints({20, 18}));
  TensorId x = graph.Add(ResizeBilinear{}, {graph.Image({1, 10, 9, 40}), size});
  x = graph.Conv(x, 1, 1, 24, {.activation = Activation::kRelu});
  x = graph.Conv(graph.Add(AveragePool2D{{{}, 3, 3}}, {x}), 1, 1, 5,
                 {.activation = Activation::kRelu6});
  EXPECT_THAT(StepsOf(Check(graph, x), On("cpu")),
              ElementsAre("cpu:f32_gemm+resize+gemm+average_pool"));
}

// One weight in ten is not zero, and the last channel has none.
TensorId PrunedConv(FloatGraph& graph, TensorId input, int64_t outputs, const Conv2D& op) {
  const int64_t inputs = graph.ShapeOf(input).back();
  std::vector<double> weights(outputs * inputs);
  for (int64_t i = 0; i < (outputs - 1) * inputs; ++i)
    weights[i] = graph.rng.Chance(0.1) ? graph.rng.Real(-0.5f, 0.5f) : 0;
  return graph.Add(op, {input, graph.Constant(F32({outputs, 1, 1, inputs}, weights)),
                        graph.Weights({outputs}, 4)});
}

TEST(FloatLayers, PrunedWeightsSkipTheirZerosUnlessTheInputHasHoles) {
  ForSeeds(4, [](FloatGraph& graph, Rng& rng) {
    const int64_t channels = rng.Int(60, 90);
    const TensorId image = graph.Image({rng.Int(1, 2), rng.Int(13, 17), rng.Int(13, 17), channels});
    const TensorId wide = graph.Add(HardSwish{}, {PrunedConv(graph, image, rng.Int(90, 140), {})});
    const TensorId sum =
        graph.Add(Add{AnyClamp(rng)}, {PrunedConv(graph, wide, channels, {}), image});
    const Model model = Check(graph, sum);
    EXPECT_THAT(StepsOf(model, On("cpu")), Each(HasSubstr("sparse_gemm")));
    std::vector<Value> inputs = RandomInputs(model, rng);
    auto* values = reinterpret_cast<float*>(inputs[0].bytes.data());
    values[0] = INFINITY;
    values[100 * channels - 1] = NAN;
    EXPECT_EQ(DifferenceOnEveryIsa(model, inputs), "");
  });
}

TEST(FloatLayers, FewOutputChannelsAreFolded) {
  FloatGraph graph(1);
  const TensorId sound = graph.Image({1, 1, 3001, 1});
  const Model model = Check(graph, graph.Conv(sound, 1, 64, 1, {{Padding::kValid, 1, 2}}));
  EXPECT_THAT(StepsOf(model, On("cpu")), ElementsAre("cpu:f32_folded_conv"));
}

TEST(FloatLayers, AnInvertedBottleneckIsOneStep) {
  FloatGraph graph(1);
  const TensorId input = graph.Image({1, 64, 64, 16});
  TensorId x = graph.Conv(input, 1, 1, 96);
  x = graph.Add(Mul{}, {x, graph.Add(Logistic{}, {x})});
  x = graph.Add(Pad{}, {x, graph.Constant(I32({4, 2}, {0, 0, 1, 1, 1, 1, 0, 0}))});
  x = graph.Add(Relu6{}, {graph.Depthwise(x, 3, 3, {{Padding::kValid}})});
  x = graph.Add(Add{}, {input, graph.Conv(x, 1, 1, 16)});
  EXPECT_THAT(StepsOf(Check(graph, x), On("cpu")), ElementsAre("cpu:f32_gemm+depthwise+gemm"));
}

// Planning that is quadratic in the readers of a tensor would take a minute.
TEST(FloatLayers, PlansManyReadersOfOneTensor) {
  FloatGraph graph(1);
  const TensorId x = graph.Conv(graph.Image({1, 2, 2, 4}), 1, 1, 4);
  constexpr int kReaders = 40'000;
  for (int i = 0; i < kReaders; ++i)
    graph.Output(graph.Add(Mul{}, {x, graph.Constant(F32({}, {i + 2.0}))}));
  EXPECT_THAT(StepsOf(graph.Build(), On("cpu")), Each(StartsWith("cpu:f32_")));
}

TEST(FloatLayers, WorkIsSplitForNoMoreThreadsThanCores) {
  FloatGraph graph(1);
  graph.Output(graph.Conv(graph.Conv(graph.Image({1, 64, 64, 8}), 1, 1, 64), 3, 3, 64));
  const Model model = graph.Build();
  const auto arena = [&](int threads) {
    Session session(CompiledModel(model, On("cpu", threads)));
    RunSession(session, RandomInputs(model, graph.rng));
    return session.arena_bytes();
  };
  EXPECT_EQ(arena(64), arena(4));  // Tests plan for four cores, and each thread has its scratch.
}

// Which thread takes a piece differs from run to run, and the results must not.
TEST(FloatLayers, PiecesThatAnotherThreadTakesGiveTheSameBits) {
  FloatGraph graph(1);
  const TensorId expanded = graph.Conv(graph.Image({1, 120, 40, 8}), 1, 1, 96);
  const TensorId projected = graph.Conv(graph.Depthwise(expanded, 3, 3), 1, 1, 16);
  graph.Output(graph.Add(Mean{}, {projected, graph.Constant(Ints({1, 2}))}));
  graph.Output(graph.Conv(graph.Image({1, 7, 7, 400}), 1, 1, 512));
  const Model model = Check(graph, graph.Conv(graph.Image({1, 24, 24, 48}), 3, 3, 160));
  const std::vector<Value> inputs = RandomInputs(model, graph.rng);
  Session session(CompiledModel(model, On("cpu", 3)));
  const std::vector<Value> first = RunSession(session, inputs);
  for (int run = 0; run < 20; ++run) {
    const std::vector<Value> again = RunSession(session, inputs);
    for (size_t i = 0; i < first.size(); ++i) ASSERT_EQ(Difference(again[i], first[i], 0), "");
  }
}

TEST(FloatLayers, ClampsPassNanOn) {
  FloatGraph graph(1);
  const TensorId input = graph.Image({1, 1, 2, 1});
  graph.Output(graph.Conv(input, 1, 1, 20, {.activation = Activation::kRelu6}));
  EXPECT_EQ(DifferenceOnEveryIsa(graph.Build(), {F32({1, 1, 2, 1}, {NAN, 1})}), "");
}

// Networks of the blocks that real ones have, wired at random.
class RandomNetwork {
 public:
  explicit RandomNetwork(FloatGraph& graph) : graph_(graph), rng_(graph.rng) {}

  TensorId Grow() {
    images_ = {
        graph_.Image({rng_.Pick({1, 1, 1, 2}), rng_.Int(5, 70), rng_.Int(5, 70), Channels(rng_)})};
    for (int64_t layers = rng_.Int(2, 9); layers > 0; --layers) {
      const TensorId input = rng_.Chance(0.85) ? images_.back() : Earlier();
      images_.push_back(Concatenate(Activate(Join(Layer(input)))));
      if (layers > 1 && rng_.Chance(0.1)) graph_.Output(images_.back());
    }
    return images_.back();
  }

 private:
  TensorId Earlier() { return images_[rng_.Int(0, std::ssize(images_) - 1)]; }

  TensorId Padded(TensorId image, const std::vector<double>& amounts) {
    return graph_.Add(Pad{}, {image, graph_.Constant(I32({4, 2}, amounts))});
  }

  TensorId Layer(TensorId x) {
    const int step = rng_.Pick({1, 1, 1, 2});
    Window window = {Padding::kSame, step, step};
    const int64_t channels = graph_.ShapeOf(x).back();
    const int64_t outputs = rng_.Chance(0.4) ? channels : Channels(rng_);
    const int64_t kind = rng_.Int(0, 11);
    if (kind < 3) return graph_.Conv(x, 1, 1, outputs, {window});
    if (kind == 3) {
      const TensorId mean = graph_.Add(Mean{{true}}, {x, graph_.Constant(Ints({1, 2}))});
      return graph_.Add(Mul{}, {x, graph_.Add(Logistic{}, {graph_.Conv(mean, 1, 1, channels)})});
    }
    if (kind == 11) {
      const TensorId size = graph_.Constant(Ints({rng_.Int(3, 70), rng_.Int(3, 70)}));
      return graph_.Add(ResizeBilinear{{.half_pixel_centers = rng_.Chance(0.5)}}, {x, size});
    }
    const int size = rng_.Pick({3, 3, 5});
    if (rng_.Chance(0.3)) {
      x = Padded(
          x, {0, 0, 1.0 * rng_.Int(1, 6), size - 2.0, (size - 1) / 2.0, (size - 1) / 2.0, 0, 0});
      window.padding = Padding::kValid;
    }
    if (kind == 4) return graph_.Conv(x, 3, 3, std::min<int64_t>(outputs, 24), {window});
    if (kind == 5) return graph_.Add(MaxPool2D{{window, size, size}}, {x});
    if (kind == 6) return graph_.Add(AveragePool2D{{window, size, size}}, {x});
    return graph_.Depthwise(x, size, size, {window, AnyClamp(rng_)});
  }

  // Adds an earlier image of the same size, widened if need be.
  TensorId Join(TensorId x) {
    TensorId other = Earlier();
    const Shape shape = graph_.ShapeOf(x);
    const int64_t missing = shape.back() - graph_.ShapeOf(other).back();
    if (missing < 0 || graph_.ShapeOf(other).With(3, shape.back()) != shape) return x;
    if (missing > 0) other = Padded(other, {0, 0, 0, 0, 0, 0, 0, 1.0 * missing});
    return graph_.Add(Add{AnyClamp(rng_)}, {other, x});
  }

  TensorId Concatenate(TensorId x) {
    const TensorId other = Earlier();
    if (rng_.Chance(0.7) || graph_.ShapeOf(other).With(3, 1) != graph_.ShapeOf(x).With(3, 1))
      return x;
    return graph_.Add(Concatenation{.axis = -1},
                      {x, other, graph_.Conv(other, 1, 1, rng_.Int(1, 9))});
  }

  TensorId Activate(TensorId x) {
    const int64_t kind = rng_.Int(0, 5);
    if (kind == 0) return graph_.Add(Mul{}, {graph_.Add(Logistic{}, {x}), x});
    if (kind == 1)
      return graph_.Add(Prelu{}, {x, graph_.Weights({1, 1, graph_.ShapeOf(x).back()}, 4)});
    if (kind == 2) return graph_.Add(Mul{}, {x, graph_.Weights({}, 4)});
    if (kind == 3) return x;
    return graph_.Add(rng_.Pick<Op>({Relu{}, Relu6{}, HardSwish{}, Tanh{}, Gelu{}, Gelu{{}, true},
                                     LeakyRelu{{}, 0.1f}}),
                      {x});
  }

  FloatGraph& graph_;
  Rng& rng_;
  std::vector<TensorId> images_;
};

TEST(FloatLayers, RandomNetworksMatch) {
  ForSeeds(80, [](FloatGraph& graph, Rng& rng) {
    graph.Output(RandomNetwork(graph).Grow());
    const Model model = graph.Build();
    EXPECT_EQ(DifferenceOnEveryIsa(model, RandomInputs(model, rng)), "");
  });
}

// Each of up to nine layers rounds its operands, and on Arm its sums too.
TEST(FastPrecision, RandomNetworksStayNearFloat32) {
  int in_halves = 0;
  ForSeeds(60, [&](FloatGraph& graph, Rng& rng) {
    graph.Output(RandomNetwork(graph).Grow());
    const Model model = graph.Build();
    const std::vector<Value> inputs = RandomInputs(model, rng);
    CompileOptions options = On("cpu", static_cast<int>(rng.Int(1, 3)));
    const std::vector<Value> expected = RunModel(model, inputs, options);
    options.precision = Precision::kFast;
    const std::vector<Value> actual = RunModel(model, inputs, options);
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_EQ(Difference(actual[i], expected[i], 0x1p-6), "") << i;
    in_halves += testing::Matches(Contains(HasSubstr("to_half")))(StepsOf(model, options));
  });
  EXPECT_EQ(in_halves > 30, cpu::MayUse(cpu::SelectIsa(), cpu::Feature::kFp16)) << in_halves;
}

TEST(FastPrecision, InnerImagesStayInFloat16) {
  if (!cpu::MayUse(cpu::SelectIsa(), cpu::Feature::kFp16))
    GTEST_SKIP() << "this processor has no float16 arithmetic";
  FloatGraph graph(1);
  const TensorId first =
      graph.Conv(graph.Image({1, 24, 24, 3}), 3, 3, 16, {{Padding::kSame, 2, 2}});
  const TensorId inner = graph.Depthwise(graph.Conv(first, 1, 1, 48), 3, 3);
  const TensorId sum = graph.Add(Add{}, {graph.Conv(inner, 1, 1, 16), first});
  graph.Output(graph.Conv(graph.Conv(sum, 1, 1, 64, {}, 2), 1, 1, 32));
  const Model model = graph.Build();
  CompileOptions options = On("cpu");
  options.precision = Precision::kFast;
  EXPECT_THAT(StepsOf(model, options),
              ElementsAre("cpu:f32_to_half+conv+gemm+depthwise+gemm+gemm+gemm+from_half"));
  const std::vector<Value> inputs = RandomInputs(model, graph.rng);
  EXPECT_EQ(Difference(RunModel(model, inputs, options)[0], RunModel(model, inputs)[0], 0x1p-8),
            "");
}

TEST(MaxIsa, CapsTheInstructionSet) {
  for (const cpu::Isa isa : cpu::MachineIsas()) {
    const IsaCap cap(isa);
    EXPECT_EQ(cpu::SelectIsa(), isa);
  }
}

TEST(MaxIsa, NoneLeavesEverythingToRef) {
  FloatGraph graph(1);
  graph.Output(graph.Conv(graph.Image({1, 4, 4, 4}), 1, 1, 4));
  const IsaCap cap("none");
  EXPECT_THAT(StepsOf(graph.Build(), On("cpu")), ElementsAre(StartsWith("ref:")));
}

TEST(MaxIsa, AnUnknownNameFailsTheCompilation) {
  FloatGraph graph(1);
  graph.Output(graph.Conv(graph.Image({1, 4, 4, 4}), 1, 1, 4));
  const IsaCap cap("avx1024");
  EXPECT_THAT(ErrorOf([&] { CompiledModel(graph.Build(), CompileOptions()); }),
              HasSubstr("CIRCLET_MAX_ISA is 'avx1024'; expected one of none, "));
}

}  // namespace
}  // namespace circlet::test
