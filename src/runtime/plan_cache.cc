#include "runtime/plan_cache.h"

#include <algorithm>
#include <utility>

namespace circlet {
namespace {

// These bound a session's memory when shapes keep changing. A segment keeps 32 plans, and more if
// they are small, as in a loop whose tensors grow with each turn.
constexpr size_t kPlansPerSegment = 32;
constexpr size_t kWeightPerSegment = 16384;

// In units of about half a kilobyte.
size_t WeightOf(const Plan& plan) {
  size_t weight = 1 + plan.steps.size() + plan.buffers.size();
  for (const PlanBuffer& buffer : plan.buffers) {
    // Steps keep tables that grow with their tensors, and a plan holds what was folded for it.
    weight += buffer.bytes >> (buffer.storage == Storage::kConstant ? 9 : 16);
  }
  return weight;
}

bool Holds(const Plan::Guard& guard, Knowledge knowledge) {
  if (!(guard.tensor->shape() == guard.shape)) return false;
  if (guard.value.data() == nullptr) return true;
  const std::span<const std::byte> value = guard.tensor->bytes();
  return knowledge == Knowledge::kValues &&
         std::equal(value.begin(), value.end(), guard.value.begin(), guard.value.end());
}

TensorId InputOf(const std::vector<TensorTie>& ties, TensorId result) {
  const auto tie = std::lower_bound(ties.begin(), ties.end(), TensorTie{result, 0});
  return tie != ties.end() && tie->result == result ? tie->input : kAbsent;
}

}  // namespace

PlanCache::PlanCache(Workspace& workspace, Arenas& arenas, int subgraph)
    : workspace_(workspace),
      arenas_(arenas),
      frame_(workspace.compilation(), subgraph),
      segments_(frame_.subgraph().nodes.size()) {
  for (const VariableUse& use : workspace.compilation().variables().uses[subgraph]) {
    if (use.after != kAbsent) variable_ties_.push_back({use.after, use.before});
  }
  std::sort(variable_ties_.begin(), variable_ties_.end());
}

void PlanCache::SetTies(std::span<const TensorTie> ties) {
  if (std::equal(ties.begin(), ties.end(), ties_.begin(), ties_.end())) return;
  ties_.assign(ties.begin(), ties.end());
  ++ties_generation_;
}

void PlanCache::Drop(Segment& segment, size_t index) {
  workspace_.Drain();
  segment.weight -= WeightOf(*segment.entries[index].plan);
  segment.entries.erase(segment.entries.begin() + static_cast<ptrdiff_t>(index));
  segment.current = 0;
}

PlanCache::Entry* PlanCache::FindOrPlan(size_t position, Knowledge knowledge) {
  Segment& segment = segments_[position];
  std::vector<Entry>& entries = segment.entries;
  for (size_t tried = 0; tried < entries.size(); ++tried) {
    const std::vector<Plan::Guard>& guards = entries[segment.current].plan->guards;
    if (std::all_of(guards.begin(), guards.end(),
                    [&](const Plan::Guard& guard) { return Holds(guard, knowledge); })) {
      return &entries[segment.current];
    }
    if (++segment.current == entries.size()) segment.current = 0;
  }
  std::unique_ptr<Plan> plan = PlanSegment(workspace_, frame_, position, knowledge);
  if (!plan) return nullptr;
  const size_t weight = WeightOf(*plan);
  while (entries.size() >= kPlansPerSegment && segment.weight + weight > kWeightPerSegment) {
    const auto older = [](const Entry& a, const Entry& b) { return a.last_use < b.last_use; };
    Drop(segment, std::min_element(entries.begin(), entries.end(), older) - entries.begin());
  }
  entries.push_back({std::move(plan)});
  segment.weight += weight;
  segment.current = entries.size() - 1;
  return &entries.back();
}

void PlanCache::FindHosts(Entry& entry) {
  const Plan& plan = *entry.plan;
  entry.hosts.assign(plan.results.size(), nullptr);
  for (size_t i = 0; i < plan.results.size(); ++i) {
    const TensorId id = plan.buffers[plan.results[i].buffer].tensor;
    TensorId input = InputOf(ties_, id);
    if (input == kAbsent) input = InputOf(variable_ties_, id);
    if (input != kAbsent && !frame_.NeededFrom(input, plan.end) &&
        !frame_.subgraph().tensors[input].is_variable && plan.MayShare(plan.results[i], input)) {
      entry.hosts[i] = &frame_.Value(input);
    }
  }
  entry.ties_generation = ties_generation_;
}

void PlanCache::PlaceResults(Entry& entry) {
  if (entry.ties_generation != ties_generation_) FindHosts(entry);
  Plan& plan = *entry.plan;
  for (size_t i = 0; i < plan.results.size(); ++i) {
    const Plan::Result& result = plan.results[i];
    const DynamicTensor* host = entry.hosts[i];
    if (host != nullptr && host->bytes().size() == result.bytes) {
      result.tensor->Borrow(result.shape, host->bytes());
    } else {
      result.tensor->Resize(result.shape, result.bytes);
    }
    for (const int index : result.inside) {
      PlanBuffer& buffer = plan.buffers[index];
      buffer.slot.data = result.tensor->data() + buffer.offset;
    }
  }
}

const Plan* PlanCache::Prepare(size_t position, Knowledge knowledge) {
  Entry* entry = FindOrPlan(position, knowledge);
  if (entry == nullptr) return nullptr;
  entry->last_use = ++uses_;
  if (entry->arena_generation != arenas_.generation()) {
    try {
      arenas_.Bind(*entry->plan);
    } catch (const DeviceFull& full) {
      if (workspace_.compilation().IsSoleChoice(full.backend())) throw;
      workspace_.compilation().Warn(full.what());
      workspace_.Disable(full.backend(), full.what());
      Drop(segments_[position], segments_[position].current);
      return Prepare(position, knowledge);
    }
    entry->arena_generation = arenas_.generation();
  }
  if (knowledge == Knowledge::kValues) {
    PlaceResults(*entry);
    return entry->plan.get();
  }
  // Memory waits for the run, which may bring its own.
  for (const Plan::Result& result : entry->plan->results) {
    if (!(result.tensor->shape() == result.shape)) result.tensor->Borrow(result.shape, {});
  }
  return entry->plan.get();
}

}  // namespace circlet
