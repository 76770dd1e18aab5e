// What the core costs apart from kernels. Usage: runtime_bench [MODEL...]

#include <malloc.h>

#include <algorithm>
#include <cstdio>
#include <thread>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "compiler/compilation.h"
#include "compiler/memory/offsets.h"
#include "compiler/plan.h"
#include "core/models.h"
#include "large_model.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "support/run.h"

namespace circlet::test {
namespace {

// The median milliseconds of each action, taking turns.
std::vector<double> MedianRuns(const std::vector<std::function<void()>>& actions) {
  constexpr int kRuns = 51;
  std::vector<std::vector<double>> times(actions.size());
  for (int run = 0; run < kRuns; ++run) {
    for (size_t i = 0; i < actions.size(); ++i) times[i].push_back(MillisecondsOf(actions[i]));
  }
  std::vector<double> medians;
  for (std::vector<double>& list : times) medians.push_back(Median(list));
  return medians;
}

void MeasureStepCost() {
  constexpr int kSteps = 1000;
  GraphBuilder g;
  TensorId x = g.Input(Floats({1}));
  for (int i = 0; i < kSteps; ++i) x = g.Add(Neg{}, {x});
  g.Output(x);
  Session session(CompiledModel(g.Build(), On("ref")));
  std::printf("linear executor: %.1f ns a step, with a one-element kernel\n",
              MedianRuns({[&] { session.Run(); }})[0] / kSteps * 1e6);
}

void MeasureParallelGain() {
  Rng rng(1);
  GraphBuilder g;
  const TensorId input = g.Input(Floats({1, 96, 96, 16}));
  std::vector<TensorId> branches(2, input);
  for (TensorId& x : branches) {
    for (int layer = 0; layer < 4; ++layer) {
      x = g.Add(Conv2D{}, {x, g.Constant(Random(Floats({16, 3, 3, 16}), rng)),
                           g.Constant(Random(Floats({16}), rng))});
    }
  }
  g.Output(g.Add(Add{}, branches));
  Session linear(CompiledModel(g.Build(), {.backends = {"ref"}, .threads = 2}));
  Session parallel(CompiledModel(
      g.Build(), {.backends = {"ref"}, .threads = 2, .executor = Executor::kParallel}));
  // Two virtual cores may share a real one, so this also measures what two threads can gain.
  Session other(CompiledModel(g.Build(), On("ref")));
  const auto two_at_once = [&] {
    const std::jthread second([&] { other.Run(); });
    linear.Run();
  };
  const std::vector<double> times =
      MedianRuns({[&] { linear.Run(); }, [&] { parallel.Run(); }, two_at_once});
  std::printf(
      "two branches: linear %.2f ms, parallel %.2f ms, %.2fx; two plain threads gain %.2fx\n",
      times[0], times[1], times[0] / times[1], 2 * times[0] / times[2]);
}

double HeapBytes() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

// Each node reads the one before it and a random earlier one, so many tensors are alive at once.
void MeasureCompileScaling(int nodes) {
  Rng rng(2);
  GraphBuilder g;
  std::vector<TensorId> tensors = {g.Input(Floats({1, 16}))};
  for (int i = 0; i < nodes; ++i) {
    const TensorId last = tensors.back();
    tensors.push_back(i % 2 == 0 ? g.Add(Add{}, {last, tensors[rng.Int(0, i)]})
                                 : g.Add(Tanh{}, {last}));
  }
  g.Output(tensors.back());
  const Model model = g.Build();
  const double heap_before = HeapBytes();
  std::unique_ptr<Session> session;
  const double ms =
      MillisecondsOf([&] { session = std::make_unique<Session>(CompiledModel(model)); });
  std::printf("compiling %6d nodes: %7.1f ms, %.1f us and %.0f bytes a node\n", nodes, ms,
              ms / nodes * 1e3, (HeapBytes() - heap_before) / nodes);
}

// The largest total of computed tensors alive at once when the nodes run one by one, unfused.
size_t MostAliveUnfused(const Subgraph& subgraph, const Plan& plan) {
  std::map<TensorId, Block> lives;
  int step = 0;
  for (const Placement& placement : plan.placements) {
    const Node& node = *placement.node;
    for (const TensorId id : node.inputs) {
      if (lives.contains(id)) lives[id].last = step;
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const DataType type = subgraph.tensors[node.outputs[i]].type.dtype;
      lives[node.outputs[i]] = {ByteSize(type, placement.output_shapes[i].elements()), step, step};
    }
    ++step;
  }
  for (const TensorId id : subgraph.inputs) lives[id] = {subgraph.tensors[id].type.bytes(), 0, 0};
  std::vector<Block> blocks;
  blocks.reserve(lives.size());
  for (const auto& [id, block] : lives) blocks.push_back(block);
  return MostAlive(blocks);
}

void MeasureArena(const std::string& path) {
  const CompiledModel compiled(Model::Load(path));
  Session session(compiled);
  if (!session.output_shapes_known()) return;
  const Plan& plan = *Internals::PlansOf(session).back();
  const Arena arena = plan.arenas.empty() ? Arena() : plan.arenas[0];
  const size_t unfused =
      MostAliveUnfused(Internals::CompilationOf(compiled).graph().subgraphs[0], plan);
  const auto ratio = [&](size_t alive) {
    return arena.bytes == 0 ? 0.0 : 1.0 * arena.bytes / alive;
  };
  std::printf("arena %9zu bytes: %.3f of the plan's most alive, %.3f of the unfused graph's  %s\n",
              arena.bytes, ratio(arena.most_alive), ratio(unfused), path.c_str());
}

}  // namespace
}  // namespace circlet::test

int main(int argc, char** argv) {
  namespace test = circlet::test;
  test::MeasureStepCost();
  test::MeasureParallelGain();
  for (const int nodes : {2'000, 20'000, 200'000}) test::MeasureCompileScaling(nodes);
  test::MeasureLargeModel();
  for (int i = 1; i < argc; ++i) test::MeasureArena(argv[i]);
}
