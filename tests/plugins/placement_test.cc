// One model spread over several back ends gives the same answer, and moves no tensor needlessly.

#include <gmock/gmock.h>

#include <set>

#include "api/cpp/internals.h"
#include "compiler/plan.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/nn/pool.h"
#include "plugins/random_graph.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;

constexpr int kSeeds = 200;

CompileOptions RandomPlacement(const Model& model, Rng& rng) {
  const auto any = [&] { return rng.Pick({"cpu", "ref", "example", "example"}); };
  CompileOptions options = On(any(), rng.Int(1, 3));
  const Graph& graph = Internals::GraphOf(model);
  for (size_t subgraph = 0; subgraph < graph.subgraphs.size(); ++subgraph) {
    for (const Node& node : graph.subgraphs[subgraph].nodes) {
      if (node.op.traits().control_flow || rng.Chance(0.3)) continue;
      const std::string by_node = Format("{}:{}", subgraph, node.index);
      options.placement[rng.Chance(0.9) ? by_node : std::string(node.op_name())] = any();
    }
  }
  return options;
}

// A permute or copy must not move a constant, make what already exists, or make what nothing reads.
std::string NeedlessTransfer(const Plan& plan) {
  std::set<int> read;
  for (const Step& step : plan.steps) read.insert(step.reads.begin(), step.reads.end());
  std::set<std::tuple<TensorId, int, Layout>> made;
  for (const Step& step : plan.steps) {
    const bool transfer = step.kind != Step::Kind::kKernel;
    for (size_t i = 0; i < step.writes.size(); ++i) {
      const PlanBuffer& target = plan.buffers[step.writes[i]];
      const bool first = made.emplace(target.tensor, target.space, target.layout).second;
      if (!transfer || target.storage == Storage::kDynamic) continue;
      if (!first || !read.contains(step.writes[i]) ||
          plan.buffers[step.reads.at(i)].storage == Storage::kConstant) {
        return Format("{} of tensor {} in subgraph {}", step.kernel, target.tensor, plan.subgraph);
      }
    }
  }
  return "";
}

TEST(Placement, NeverChangesTheResultOfARandomModel) {
  std::map<std::string, int> steps_seen;
  for (int seed = 0; seed < kSeeds && !HasFailure(); ++seed) {
    Rng rng(seed);
    const Model model = RandomImageModel(rng);
    Session reference(CompiledModel(model, On("ref")));
    for (const Executor executor : {Executor::kLinear, Executor::kParallel}) {
      SCOPED_TRACE(Format("seed {}, executor {}", seed, static_cast<int>(executor)));
      CompileOptions options = RandomPlacement(model, rng);
      options.executor = executor;
      Session session(CompiledModel(model, options));

      TensorType image = RandomInputs(model, rng)[0].type;
      const Shape declared = image.shape;
      const Shape other = {rng.Int(1, 2), rng.Int(1, 9), rng.Int(1, 9), declared.back()};
      for (const Shape& shape : {declared, other, other, declared}) {
        image.shape = shape;
        const std::vector<Value> inputs = {Random(image, rng),
                                           Make(Type(DataType::kBool), {1.0 * rng.Chance(0.5)})};
        const std::vector<Value> expected = RunSession(reference, inputs);
        const std::vector<Value> actual = RunSession(session, inputs);
        for (size_t i = 0; i < expected.size(); ++i) {
          EXPECT_EQ(Difference(actual.at(i), expected[i], 1e-3), "") << "output " << i;
        }
      }
      for (const Plan* plan : Internals::PlansOf(session)) {
        EXPECT_EQ(NeedlessTransfer(*plan), "");
        for (const Step& step : plan->steps) ++steps_seen[step.kernel];
      }
    }
  }
  for (const char* kernel : {"convolution", "upload", "download", "permute to NCHW"}) {
    EXPECT_GT(steps_seen[kernel], kSeeds / 2) << kernel;
  }
}

// Convolution, RELU, pool, convolution, and the sum of that and the RELU's result.
Model ResidualBlock() {
  Rng rng(1);
  GraphBuilder builder;
  const TensorId input = builder.Input(Type(DataType::kFloat32, {1, 4, 4, 2}));
  const TensorId weights = builder.Constant(Random(Type(DataType::kFloat32, {2, 3, 3, 2}), rng));
  const TensorId skip = builder.Add(Relu{}, {builder.Add(Conv2D{}, {input, weights})});
  const TensorId pooled = builder.Add(MaxPool2D{{.filter_height = 2, .filter_width = 2}}, {skip});
  builder.Output(builder.Add(Add{}, {builder.Add(Conv2D{}, {pooled, weights}), skip}));
  return builder.Build();
}

TEST(Placement, MovesTensorsOnlyWhereTheBackEndChanges) {
  EXPECT_THAT(
      StepsOf(ResidualBlock(), {.backends = {"example", "ref"}}),
      ElementsAre("permute to NCHW", "example:upload", "example:convolution", "example:download",
                  "permute to NHWC", "ref:MAX_POOL_2D", "permute to NCHW", "example:upload",
                  "example:convolution", "example:ADD", "example:download", "permute to NHWC"));
}

TEST(Placement, UploadsAConstantOnceForAllNodesSessionsAndShapes) {
  const CompiledModel compiled(ResidualBlock(), On("example"));
  Session first(compiled), second(compiled);
  second.ResizeInput(0, Shape({2, 5, 3, 2}).dims());
  std::set<const void*> allocations;
  for (Session* session : {&first, &second}) {
    for (const PlanBuffer& buffer : Internals::PlansOf(*session)[0]->buffers) {
      if (buffer.storage == Storage::kConstant && buffer.space != kHostSpace) {
        allocations.insert(buffer.handle.data());
      }
    }
  }
  EXPECT_EQ(allocations.size(), 1);
}

}  // namespace
}  // namespace circlet::test
