#include "scheduler/measure.h"

#include <algorithm>
#include <set>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "compiler/compilation.h"
#include "runtime/backends.h"
#include "runtime/observer.h"
#include "scheduler/schedule.h"

namespace circlet {
namespace {

constexpr double kMeasuringMs = 150;
constexpr size_t kFewestRuns = 3;

double WarmMicroseconds(FunctionRef<void()> action, double budget_ms = kMeasuringMs) {
  action();
  return MedianMilliseconds(action, kFewestRuns, budget_ms) * 1000;
}

// Adds up the time of one back end's nodes. Fused nodes share their step's equally.
class NodeTimer final : public StepObserver {
 public:
  explicit NodeTimer(int backend) : backend_(backend) {}

  void OnStep(const Plan& plan, const Step& step, Time start, Time end, int /*thread*/) override {
    total_us += Microseconds(end - start);
    if (step.backend != backend_) return;
    for (const Node* node : step.nodes) {
      node_us[NodeKey(plan.subgraph, *node)] +=
          Microseconds(end - start) / static_cast<double>(step.nodes.size());
    }
  }

  double total_us = 0;
  std::map<std::string, double> node_us;

 private:
  int backend_;
};

void MeasureTransfers(BackendContext& context, BackendTimings& timings) {
  DeviceMemory* memory = context.memory();
  if (memory == nullptr) return;
  constexpr size_t kMib = 1 << 20;
  const auto free = [memory](void* handle) { memory->Free(handle); };
  const std::unique_ptr<void, decltype(free)> handle(memory->Allocate(kMib), free);
  const AlignedBytes host = AlignedBytes::Zeroed(kMib);
  const std::unique_ptr<BackendInstance> instance = context.CreateInstance();
  const auto one_way = [&](size_t bytes) {
    const auto round_trip = [&] {
      instance->Upload(host.data(), {handle.get(), 0, bytes});
      instance->Download({handle.get(), 0, bytes}, host.data());
      instance->Wait();
    };
    return WarmMicroseconds(round_trip, kMeasuringMs / 10) / 2;
  };
  timings.transfer_us = one_way(kAlignment);
  timings.transfer_us_per_mib = std::max(0.0, one_way(kMib) - timings.transfer_us);
}

// Its context is the compilation's first, since it is the one preferred.
BackendTimings MeasureBackend(const CompiledModel& compiled, Session& session,
                              const RunOptions& run) {
  BackendContext& context = *Internals::CompilationOf(compiled).backends()[0].context;
  BackendTimings timings{context.device(), WarmMicroseconds([&] { session.Run(run); })};
  MeasureTransfers(context, timings);
  NodeTimer timer(0);
  Internals::Observe(session, &timer);
  WarmMicroseconds([&] { session.Run(run); }, kMeasuringMs / 3);
  Internals::Observe(session, nullptr);
  // A view has no step, and costs nothing.
  for (const Plan* plan : Internals::PlansOf(session)) {
    for (const Placement& placement : plan->placements) {
      if (placement.backend == 0) timer.node_us[NodeKey(plan->subgraph, *placement.node)] += 0;
    }
  }
  // Waiting after each step slows a device down, so the shares are applied to an unwatched run.
  for (const auto& [key, time] : timer.node_us)
    timings.node_us[key] = time == 0 ? 0 : time / timer.total_us * timings.whole_us;
  return timings;
}

std::vector<std::string> ReadyBackends() {
  std::vector<std::string> ids = Backends().Ids();
  std::erase_if(ids, [](const std::string& id) {
    return Backends().Open(id).state != BackendStatus::State::kReady;
  });
  if (ids.size() > 1) std::erase(ids, "ref");
  return ids;
}

}  // namespace

ModelTimings MeasureModel(const Model& model, const CompileOptions& options, const RunOptions& run,
                          WithSession with_session) {
  const Graph& graph = Internals::GraphOf(model);
  ModelTimings timings{FingerprintOf(graph)};
  CompileOptions trial = options;
  for (const std::string& id : options.backends.empty() ? ReadyBackends() : options.backends) {
    trial.backends = {id};
    with_session(trial, [&](const CompiledModel& compiled, Session& session) {
      timings.threads = Internals::CompilationOf(compiled).options().threads;
      timings.backends[id] = MeasureBackend(compiled, session, run);
    });
  }
  std::set<std::string> used;
  for (const auto& [key, id] : PlaceByEarliestFinish(graph, timings)) used.insert(id);
  if (used.size() < 2) return timings;
  ModelTimings favouring_the_mix = timings;
  favouring_the_mix.mixed_us = std::numeric_limits<double>::min();
  with_session(Scheduled(graph, options, favouring_the_mix),
               [&](const CompiledModel&, Session& session) {
                 timings.mixed_us = WarmMicroseconds([&] { session.Run(run); });
               });
  return timings;
}

}  // namespace circlet
