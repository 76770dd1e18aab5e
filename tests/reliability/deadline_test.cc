// A step that would take minutes or days must notice a deadline. Each model is one such step.

#include <gmock/gmock.h>

#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using ::testing::HasSubstr;
constexpr DataType kFloat32 = DataType::kFloat32;
constexpr DataType kInt8 = DataType::kInt8;
constexpr DataType kInt16 = DataType::kInt16;

struct LongStep {
  const char* name;
  Op op;
  TensorType input;
  std::optional<TensorType> weights = {};
  bool computed_weights = false;
};

TensorType Of(DataType type, const Shape& shape) {
  return type == kFloat32 ? Type(type, shape) : Type(type, shape, 0.5f, 0);
}

template <typename Pool>
Pool WithWindow(int height, int width) {
  Pool pool;
  pool.filter_height = height;
  pool.filter_width = width;
  return pool;
}

std::vector<LongStep> LongSteps() {
  std::vector<LongStep> steps;
  for (const auto& [input, weights] : {std::pair(kFloat32, kFloat32), std::pair(kInt8, kInt8),
                                       std::pair(kInt16, kInt8), std::pair(kFloat32, kInt8)}) {
    steps.push_back({"conv", Conv2D{}, Of(input, {1, 512, 512, 4}), Of(weights, {32, 63, 63, 4})});
    steps.push_back({"conv of one row", Conv2D{}, Of(input, {1, 1, 1 << 17, 1}),
                     Of(weights, {16, 1, 30'000, 1})});
    steps.push_back({"depthwise", DepthwiseConv2D{}, Of(input, {1, 256, 256, 16}),
                     Of(weights, {1, 127, 127, 16})});
    steps.push_back(
        {"dense", FullyConnected{}, Of(input, {2048, 2048}), Of(weights, {2048, 2048})});
    steps.push_back(
        {"matmul", BatchMatMul{}, Of(input, {2048, 2048}), Of(weights, {2048, 2048}), true});
    if (input != weights) continue;
    steps.push_back({"max pool", WithWindow<MaxPool2D>(255, 255), Of(input, {1, 512, 512, 16})});
    steps.push_back(
        {"average pool", WithWindow<AveragePool2D>(255, 255), Of(input, {1, 512, 512, 16})});
    steps.push_back(
        {"pool of one row", WithWindow<MaxPool2D>(1, 1 << 20), Of(input, {1, 1, 1 << 21, 1})});
  }
  return steps;
}

Model ModelOf(const LongStep& step) {
  GraphBuilder g;
  std::vector<TensorId> inputs = {g.Input(step.input)};
  if (step.weights) {
    Value weights = Zeros(*step.weights);
    // Zeros would be skipped, and the step would be short.
    std::fill(weights.bytes.begin(), weights.bytes.end(), std::byte{1});
    inputs.push_back(step.computed_weights ? g.Input(weights.type) : g.Constant(weights));
  }
  g.Output(g.Add(step.op, inputs));
  return g.Build();
}

// The deadline passes while the step runs, and no step follows to notice it. The error then names
// the node, which one from between two steps does not.
void ExpectToStop(const CompileOptions& options) {
  for (const LongStep& step : LongSteps()) {
    SCOPED_TRACE(Format("{} of {}", step.name, step.input));
    Session session(CompiledModel(ModelOf(step), options));
    std::string error;
    for (std::chrono::milliseconds timeout(1); error.find("node 0") == std::string::npos;
         timeout *= 2) {
      error = ErrorOf([&] { session.Run({.timeout = timeout}); });
      ASSERT_THAT(error, HasSubstr("timed out"));
    }
  }
}

TEST(Deadline, HoldsInsideAStepOfRef) { ExpectToStop(On("ref")); }

TEST(Deadline, HoldsInsideAStepOfCpu) { ExpectToStop(On("cpu")); }

TEST(Deadline, HoldsOnEveryThread) { ExpectToStop(On("cpu", 2)); }

TEST(Deadline, LeavesTheThreadsFitForTheNextRun) {
  Session session(CompiledModel(
      ModelOf({"pool", WithWindow<MaxPool2D>(255, 255), Of(kInt8, {1, 512, 512, 64})}),
      On("cpu", 2)));
  EXPECT_THAT(ErrorOf([&] { session.Run({.should_stop = [] { return true; }}); }),
              HasSubstr("cancelled"));
  Value image = Zeros(Of(kInt8, {1, 32, 32, 64}));
  std::fill(image.bytes.begin(), image.bytes.end(), std::byte{7});
  EXPECT_EQ(RunSession(session, {image})[0], image);
}

}  // namespace
}  // namespace circlet::test
