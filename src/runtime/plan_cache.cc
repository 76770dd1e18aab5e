#include "runtime/plan_cache.h"

#include <algorithm>

namespace circlet {
namespace {

// Bounds a session's memory when shapes keep changing. Planning again is quick, since packed
// weights are kept.
constexpr size_t kPlansPerSegment = 32;

bool Holds(const Plan::Guard& guard, Knowledge knowledge) {
  if (!(guard.tensor->shape() == guard.shape)) return false;
  if (guard.value.data() == nullptr) return true;
  const std::span<const std::byte> value = guard.tensor->bytes();
  return knowledge == Knowledge::kValues &&
         std::equal(value.begin(), value.end(), guard.value.begin(), guard.value.end());
}

}  // namespace

PlanCache::PlanCache(Workspace& workspace, Arenas& arenas, int subgraph)
    : workspace_(workspace),
      arenas_(arenas),
      frame_(workspace.compilation(), subgraph),
      segments_(frame_.subgraph().nodes.size()) {}

PlanCache::Entry* PlanCache::FindOrPlan(size_t position, Knowledge knowledge) {
  std::vector<Entry>& entries = segments_[position];
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    const std::vector<Plan::Guard>& guards = entry->plan->guards;
    if (std::all_of(guards.begin(), guards.end(),
                    [&](const auto& g) { return Holds(g, knowledge); })) {
      std::rotate(entries.begin(), entry, entry + 1);
      return entries.data();
    }
  }
  std::unique_ptr<Plan> plan = PlanSegment(workspace_, frame_, position, knowledge);
  if (!plan) return nullptr;
  if (entries.size() == kPlansPerSegment) {
    workspace_.Drain();
    entries.pop_back();
  }
  return &*entries.insert(entries.begin(), Entry{std::move(plan)});
}

const Plan* PlanCache::Prepare(size_t position, Knowledge knowledge) {
  Entry* entry = FindOrPlan(position, knowledge);
  if (entry == nullptr) return nullptr;
  if (entry->arena_generation != arenas_.generation()) {
    try {
      arenas_.Bind(*entry->plan);
    } catch (const DeviceFull& full) {
      if (workspace_.compilation().IsSoleChoice(full.backend())) throw;
      workspace_.compilation().Warn(full.what());
      workspace_.Disable(full.backend(), full.what());
      segments_[position].erase(segments_[position].begin());
      return Prepare(position, knowledge);
    }
    entry->arena_generation = arenas_.generation();
  }
  for (const Plan::Result& result : entry->plan->results)
    result.tensor->Resize(result.shape, result.bytes);
  return entry->plan.get();
}

}  // namespace circlet
