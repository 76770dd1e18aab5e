#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "base/thread_pool.h"
#include "core/models.h"
#include "ops/nn/conv.h"

namespace circlet::test {
namespace {

// Two towers of convolutions, large enough to be split among threads.
Model Towers() {
  Rng rng(3);
  GraphBuilder g;
  const TensorId x = g.Input(Floats({1, 24, 24, 16}));
  const auto conv = [&](TensorId input) {
    return g.Add(Conv2D{}, {input, g.Constant(Random(Floats({16, 3, 3, 16}), rng)),
                            g.Constant(Random(Floats({16}), rng))});
  };
  g.Output(g.Add(Mul{}, {conv(conv(x)), conv(conv(x))}));
  return g.Build();
}

TEST(ThreadPool, RunsEachTaskOnceAndNeverSharesAThreadIndex) {
  for (const int threads : {1, 2, 3, 8}) {
    ThreadPool pool(threads);
    for (size_t count = 0; count < 300; ++count) {
      std::vector<int> runs(count);
      std::vector<std::atomic<int>> busy(threads);
      std::atomic<int> clashes = 0;
      pool.ParallelFor(count, [&](size_t task, int thread) {
        clashes += busy.at(thread)++;
        ++runs[task];
        --busy[thread];
      });
      ASSERT_THAT(runs, testing::Each(1));
      ASSERT_EQ(clashes, 0);
    }
  }
}

TEST(Threads, EightSessionsShareOneCompiledModel) {
  const Model model = Towers();
  Rng rng(4);
  for (const Executor executor : {Executor::kLinear, Executor::kParallel}) {
    const CompiledModel compiled(model, {.threads = 2, .executor = executor});
    std::vector<Value> inputs;
    std::vector<Value> results(8);
    std::vector<std::thread> threads;
    // Sizes differ, so that the sessions plan and pack at the same time.
    for (int i = 0; i < 8; ++i) inputs.push_back(Random(Floats({1, 4 + 3 * i, 24, 16}), rng));
    for (int i = 0; i < 8; ++i) {
      threads.emplace_back([&, i] {
        Session session(compiled);
        for (int run = 0; run < 3; ++run) results[i] = RunSession(session, {inputs[i]})[0];
      });
    }
    for (std::thread& thread : threads) thread.join();
    Session alone(compiled);
    for (int i = 0; i < 8; ++i) EXPECT_EQ(results[i], RunSession(alone, {inputs[i]})[0]);
  }
}

// ThreadSanitizer cannot follow threads that start after a fork.
#ifndef __SANITIZE_THREAD__
TEST(Threads, AForkedChildCanRunAndDestroyTheSession) {
  const Model model = Towers();
  Rng rng(5);
  const std::vector<Value> inputs = RandomInputs(model, rng);
  auto session = std::make_unique<Session>(CompiledModel(model, {.threads = 2}));
  const std::vector<Value> expected = RunSession(*session, inputs);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const bool same = RunSession(*session, inputs) == expected;
    session.reset();
    _exit(same && RunModel(model, inputs, {.threads = 2}) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace
}  // namespace circlet::test
