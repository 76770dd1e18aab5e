#include <algorithm>
#include <chrono>
#include <tuple>
#include <unordered_map>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "circlet/profile.h"
#include "inspect/plan_report.h"
#include "inspect/work.h"
#include "runtime/observer.h"

namespace circlet {
namespace {

// Keeps the trace of a long loop, or of a long-running program, to tens of megabytes.
constexpr size_t kMaxEvents = 200'000;

// What a plan says of one node.
struct NodeUse {
  const Placement* placement = nullptr;
  int steps = 0;  // A back end may spread one node over several.
};

}  // namespace

// A plan may be dropped and made again, so steps are known by their place in the model.
class Profiler::Impl final : public StepObserver {
 public:
  explicit Impl(Session& watched)
      : session(watched), compilation_(Internals::CompilationOf(watched.compiled_model())) {}

  void StartInterval() {
    std::fill(milliseconds.begin(), milliseconds.end(), 0);
    events.clear();
    counted_steps_ = steps.size();
    start_ = std::chrono::steady_clock::now();
  }

  void OnStep(const Plan& plan, const Step& step, Time start, Time end, int thread) override {
    const size_t index = IndexOf(plan, step);
    milliseconds[index] += Milliseconds(end - start);
    if (index >= counted_steps_) CountCall(plan, step, steps[index]);
    if (events.size() == kMaxEvents) return;
    events.push_back({index, Microseconds(start - start_), Microseconds(end - start), thread});
  }

  Session& session;
  std::vector<PlanReport> plans;
  std::vector<StepProfile> steps;
  std::vector<double> milliseconds;
  std::vector<StepEvent> events;

 private:
  using Segment = std::pair<int, size_t>;  // The subgraph, and the position of the first node.
  using StepKey = std::tuple<Segment, size_t, int, const Node*>;

  size_t IndexOf(const Plan& plan, const Step& step) {
    const Segment segment{plan.subgraph, plan.begin};
    const auto position = static_cast<size_t>(&step - plan.steps.data());
    const StepKey key{segment, position, step.backend,
                      step.nodes.empty() ? nullptr : step.nodes[0]};
    const auto [known, is_new] = step_indices_.try_emplace(key, steps.size());
    if (is_new) {
      const auto [planned, is_new_plan] = plan_indices_.try_emplace(segment, plans.size());
      if (is_new_plan) plans.push_back(ReportPlan(compilation_, plan));
      steps.push_back(Describe(plan, planned->second, position));
      milliseconds.push_back(0);
    }
    return known->second;
  }

  StepProfile Describe(const Plan& plan, size_t plan_index, size_t position) const {
    const Step& step = plan.steps[position];
    StepProfile profile{plan_index, position, "host", step.kernel, ""};
    if (step.kind != Step::Kind::kKernel) {
      profile.kernel = step.kind == Step::Kind::kCopy ? "copy" : "permute";
    }
    if (step.backend != kNoBackend) profile.backend = compilation_.backends()[step.backend].id;
    for (const Node* node : step.nodes) {
      profile.nodes.push_back(
          {node->index, std::string(node->op_name()), node->name, profile.backend});
    }
    profile.operators = step.nodes.empty() ? profile.kernel : profile.nodes[0].op;
    const TensorId written = step.writes.empty() ? kAbsent : plan.buffers[step.writes[0]].tensor;
    if (!step.nodes.empty()) {
      profile.name = step.nodes.back()->name;
    } else if (written != kAbsent) {
      profile.name = compilation_.graph().subgraphs[plan.subgraph].tensors[written].name;
    }
    return profile;
  }

  // The index lasts while the steps of one plan follow each other.
  void IndexNodes(const Plan& plan, const Step& step) {
    if (&plan == indexed_plan_ && &step != plan.steps.data()) return;
    indexed_plan_ = &plan;
    uses_.clear();
    for (const Placement& placement : plan.placements) uses_[placement.node].placement = &placement;
    for (const Step& each : plan.steps) {
      for (const Node* node : each.nodes) ++uses_[node].steps;
    }
  }

  void CountCall(const Plan& plan, const Step& step, StepProfile& profile) {
    IndexNodes(plan, step);
    ++profile.calls;
    std::set<std::string_view> products;
    for (const Node* node : step.nodes) {
      const NodeUse& use = uses_[node];
      if (use.placement == nullptr) continue;
      const Work work = WorkOf(*use.placement, compilation_.graph().subgraphs[plan.subgraph]);
      if (work.multiply_adds == 0) continue;
      profile.multiply_adds[work.types] += work.multiply_adds / use.steps;
      if (profile.calls == 1) profile.weight_bytes += work.weight_bytes / use.steps;
      products.insert(node->op_name());
    }
    if (!products.empty()) profile.operators = Join(products, "+");
  }

  const Compilation& compilation_;
  std::map<Segment, size_t> plan_indices_;
  std::map<StepKey, size_t> step_indices_;
  size_t counted_steps_ = 0;  // Those that ran in an earlier interval.
  Time start_ = std::chrono::steady_clock::now();
  const Plan* indexed_plan_ = nullptr;
  std::unordered_map<const Node*, NodeUse> uses_;
};

Profiler::Profiler(Session& session) : impl_(std::make_unique<Impl>(session)) { SetEnabled(true); }
Profiler::~Profiler() { SetEnabled(false); }

void Profiler::SetEnabled(bool enabled) {
  Internals::Observe(impl_->session, enabled ? impl_.get() : nullptr);
}

void Profiler::StartInterval() { impl_->StartInterval(); }
const std::vector<PlanReport>& Profiler::plans() const { return impl_->plans; }
const std::vector<StepProfile>& Profiler::steps() const { return impl_->steps; }
const std::vector<double>& Profiler::milliseconds() const { return impl_->milliseconds; }
const std::vector<StepEvent>& Profiler::events() const { return impl_->events; }

}  // namespace circlet
