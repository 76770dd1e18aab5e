#include <gmock/gmock.h>

#include <optional>

#include "core/models.h"
#include "ops/nn/conv.h"
#include "ops/tensor/join.h"
#include "reliability/heap.h"
#include "shared/catalog.h"

namespace circlet::test {
namespace {

constexpr char kDemoModel[] = "examples/demo/model.tflite";

Model SmallConvolution() {
  Rng rng(1);
  GraphBuilder g;
  const TensorId x = g.Input(Floats({1, 2, 2, 4}));
  const TensorId y = g.Add(Conv2D{}, {x, g.Constant(Random(Floats({4, 3, 3, 4}), rng)),
                                      g.Constant(Random(Floats({4}), rng))});
  g.Output(g.Add(Mul{}, {g.Add(Add{}, {x, y}), y}));
  return g.Build();
}

Model GrowingLoop() {
  return Repeat({Floats({1})}, [](GraphBuilder& g, const std::vector<TensorId>& in) {
    return std::vector{g.Add(Concatenation{}, {in[0], in[0]})};
  });
}

int64_t AllocationsOfAWarmRun(Session& session) {
  session.Run();
  session.Run();
  const int64_t before = heap::Allocations();
  session.Run();
  return heap::Allocations() - before;
}

TEST(Allocation, NoneInAWarmRun) {
  for (const CompileOptions& options :
       {On("ref"), On("cpu", 2), CompileOptions{.executor = Executor::kParallel}}) {
    Session demo(CompiledModel(Model::Load(kDemoModel), options));
    EXPECT_EQ(AllocationsOfAWarmRun(demo), 0);
    Session loop(CompiledModel(GrowingLoop(), options));
    loop.SetInput(0, I32({}, {5}).bytes);
    EXPECT_EQ(AllocationsOfAWarmRun(loop), 0);
  }
}

TEST(Allocation, NoneInAWarmRunOfAnySharedModel) {
  const std::vector<SharedModel> models = SharedModels();
  if (models.empty()) GTEST_SKIP() << "CIRCLET_SHARED_DIR is not set";
  for (const SharedModel& shared : models) {
    Session session(CompiledModel(Model::Load(shared.path), {.threads = 2}));
    RunSession(session, LoadInputs(shared.once));
    EXPECT_EQ(AllocationsOfAWarmRun(session), 0) << shared.name;
  }
}

// Calls `attempt` with its first allocation failing, then its second, and so on to the last.
// It says whether it got the right result.
void FailEachAllocation(FunctionRef<bool()> attempt, FunctionRef<void()> afterwards) {
  int errors = 0;
  for (int64_t successes = 0;; ++successes) {
    std::optional<bool> right;
    const int64_t live = heap::LiveBytes();
    heap::FailAfter(successes);
    try {
      right = attempt();
    } catch (const Error& error) {
      heap::FailAfter(-1);
      ASSERT_EQ(error.code(), ErrorCode::kOutOfMemory) << error.what();
      ++errors;
    }
    const bool untouched = heap::FailurePending();
    heap::FailAfter(-1);
    // The library's algorithms do without their temporary buffers, so a result is possible.
    ASSERT_NE(right, false) << "allocation " << successes;
    afterwards();
    ASSERT_EQ(heap::LiveBytes(), live) << "allocation " << successes;
    if (untouched) break;
  }
  EXPECT_GT(errors, 20);
}

TEST(Allocation, AFailureWhileLoadingCompilingOrRunningIsAnErrorAndLeaksNothing) {
  const std::string path = kDemoModel;
  const CompileOptions options = {.threads = 2};
  Value expected;
  const auto classify = [&] {
    Session session(CompiledModel(Model::Load(path), options));
    session.Run();
    const std::span<const std::byte> scores = session.output(0).bytes;
    if (expected.bytes.empty()) expected = Copy(session.output(0));
    return std::equal(scores.begin(), scores.end(), expected.bytes.begin(), expected.bytes.end());
  };
  classify();
  FailEachAllocation(classify, [] {});
}

TEST(Allocation, AFailureWhilePlanningInARunLeavesTheSessionUsable) {
  const Model model = GrowingLoop();
  const std::vector<Value> inputs = {I32({}, {2}), F32({1}, {3})};
  std::optional<Session> session;
  const auto attempt = [&] {
    session.emplace(CompiledModel(model));
    for (size_t i = 0; i < inputs.size(); ++i) session->SetInput(i, inputs[i].bytes);
    session->Run();
    return session->output(0).As<float>()[3] == 3;
  };
  attempt();
  session.reset();
  FailEachAllocation(attempt, [&] {
    if (session && RunSession(*session, inputs)[0] != F32({4}, {3, 3, 3, 3}))
      ADD_FAILURE() << "a wrong result";
    session.reset();
  });
}

TEST(Memory, StaysFlatOverManyRunsShapesAndLoads) {
  Session session{CompiledModel(SmallConvolution())};
  const auto growth = [](int count, FunctionRef<void(int)> action) {
    for (int i = 0; i < 200; ++i) action(i);
    const int64_t live = heap::LiveBytes();
    for (int i = 0; i < count; ++i) action(i);
    return heap::LiveBytes() - live;
  };
  // The allocator may round a block up differently from one time to the next.
  constexpr int64_t kRounding = 4096;
  EXPECT_EQ(growth(100'000, [&](int) { session.Run(); }), 0);
  EXPECT_LT(
      growth(10'000,
             [&](int i) {
               session.ResizeInput(0, std::vector<int64_t>{1, 1 + i % 10, 1 + i / 10 % 10, 4});
               session.Run();
             }),
      kRounding);
  EXPECT_EQ(growth(1'000, [](int) { Session(CompiledModel(Model::Load(kDemoModel))).Run(); }), 0);
}

TEST(Memory, AnotherSessionAddsItsArenaAndPlanButNoWeights) {
  Rng rng(1);
  GraphBuilder g;
  TensorId x = g.Input(Floats({1, 8, 8, 256}));
  for (int layer = 0; layer < 3; ++layer) {
    x = g.Add(Conv2D{}, {x, g.Constant(Random(Floats({256, 1, 1, 256}), rng)),
                         g.Constant(Zeros(Floats({256})))});
  }
  g.Output(x);
  const CompiledModel compiled(g.Build());
  Session first(compiled);
  const int64_t live = heap::LiveBytes();
  Session second(compiled);
  second.Run();
  const size_t buffers =
      second.arena_bytes() + second.input(0).bytes.size() + second.output(0).bytes.size();
  EXPECT_LT(heap::LiveBytes() - live - buffers, 32'000);
}

}  // namespace
}  // namespace circlet::test
