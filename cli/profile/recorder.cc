#include "profile/recorder.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "compiler/compilation.h"
#include "runtime/observer.h"

namespace circlet::cli {
namespace {

// A long loop's trace stops here, at some tens of megabytes.
constexpr size_t kMaxTraceEvents = 200'000;

// Listens for as long as it lives. A plan may be dropped and made again, so steps are known by
// their place in the model.
class Recorder final : public StepObserver {
 public:
  Recorder(Runner& runner, ProfileReport& report)
      : runner_(runner),
        compilation_(Internals::CompilationOf(runner.compiled())),
        report_(report) {
    Internals::Observe(runner_.session(), this);
  }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder() { Internals::Observe(runner_.session(), nullptr); }

  void Run() {
    events_.clear();
    run_start_ = std::chrono::steady_clock::now();
    runner_.Run();
    const double us = Microseconds(std::chrono::steady_clock::now() - run_start_);
    if (us < fastest_us_) {
      fastest_us_ = us;
      report_.trace = events_;
    }
    ++run_;
  }

  void Finish() {
    for (size_t i = 0; i < samples_.size(); ++i) {
      std::vector<float>& ms = samples_[i].ms;
      ms.resize(run_);
      const Timings timings = Summarize(ms);
      report_.steps[i].median_ms = timings.median_ms;
      report_.steps[i].min_ms = timings.min_ms;
    }
  }

  void OnStep(const Plan& plan, const Step& step, Time start, Time end, int thread) override {
    const size_t index = IndexOf(plan, step);
    Samples& samples = samples_[index];
    samples.ms.resize(run_ + 1);
    samples.ms.back() += static_cast<float>(Milliseconds(end - start));
    if (samples.first_run == run_) CountCall(plan, step, report_.steps[index]);
    if (events_.size() == kMaxTraceEvents) return;
    events_.push_back({index, Microseconds(start - run_start_), Microseconds(end - start), thread});
  }

 private:
  using Segment = std::pair<int, size_t>;  // The subgraph, and the position of the first node.
  using StepKey = std::tuple<Segment, size_t, int, const Node*>;

  struct Samples {
    size_t first_run;
    std::vector<float> ms = {};  // For each run.
  };

  size_t IndexOf(const Plan& plan, const Step& step) {
    const Segment segment{plan.subgraph, plan.begin};
    const auto position = static_cast<size_t>(&step - plan.steps.data());
    const StepKey key{segment, position, step.backend,
                      step.nodes.empty() ? nullptr : step.nodes[0]};
    const auto [known, is_new] = steps_.try_emplace(key, steps_.size());
    if (is_new) {
      const auto [planned, is_new_plan] = plans_.try_emplace(segment, plans_.size());
      if (is_new_plan) report_.plans.push_back(ReportPlan(compilation_, plan));
      report_.steps.push_back(Describe(plan, planned->second, position));
      samples_.push_back({run_});
    }
    return known->second;
  }

  StepProfile Describe(const Plan& plan, size_t plan_index, size_t position) {
    const Step& step = plan.steps[position];
    StepProfile profile{plan_index, position, "host", step.kernel, ""};
    if (step.kind != Step::Kind::kKernel) {
      profile.kernel = step.kind == Step::Kind::kCopy ? "copy" : "permute";
    }
    if (step.backend != kNoBackend) {
      const CompiledBackend& backend = compilation_.backends()[step.backend];
      profile.backend = backend.id;
      if (!report_.devices.contains(backend.id))
        report_.devices[backend.id] = backend.context->device();
    }
    for (const Node* node : step.nodes) {
      profile.nodes.push_back(
          {node->index, std::string(node->op_name()), node->name, profile.backend});
    }
    const TensorId written = step.writes.empty() ? kAbsent : plan.buffers[step.writes[0]].tensor;
    if (!step.nodes.empty()) {
      profile.name = step.nodes.back()->name;
    } else if (written != kAbsent) {
      profile.name = compilation_.graph().subgraphs[plan.subgraph].tensors[written].name;
    }
    return profile;
  }

  void CountCall(const Plan& plan, const Step& step, StepProfile& profile) const {
    ++profile.calls;
    for (const Placement& placement : plan.placements) {
      if (!Holds(step, placement.node)) continue;
      const Work work = WorkOf(placement, compilation_.graph().subgraphs[plan.subgraph]);
      if (work.multiply_adds == 0) continue;
      // A back end may spread one node over several steps.
      const auto steps =
          std::count_if(plan.steps.begin(), plan.steps.end(),
                        [&](const Step& other) { return Holds(other, placement.node); });
      profile.multiply_adds[work.operands] += work.multiply_adds / static_cast<double>(steps);
    }
  }

  static bool Holds(const Step& step, const Node* node) {
    return std::find(step.nodes.begin(), step.nodes.end(), node) != step.nodes.end();
  }

  Runner& runner_;
  const Compilation& compilation_;
  ProfileReport& report_;
  std::map<Segment, size_t> plans_;
  std::map<StepKey, size_t> steps_;
  std::vector<Samples> samples_;  // For each of the report's steps.
  std::vector<TraceEvent> events_;
  size_t run_ = 0;
  Time run_start_;
  double fastest_us_ = INFINITY;
};

}  // namespace

void RecordRuns(Runner& runner, int runs, ProfileReport& report) {
  Recorder recorder(runner, report);
  for (int run = 0; run < runs; ++run) recorder.Run();
  recorder.Finish();
}

}  // namespace circlet::cli
