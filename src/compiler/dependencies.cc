#include "compiler/dependencies.h"

#include <algorithm>

namespace circlet {
namespace {

constexpr int kNoStep = -1;
using Predecessors = std::vector<std::vector<int>>;

bool IsStateful(const Step& step) {
  return std::any_of(step.nodes.begin(), step.nodes.end(),
                     [](const Node* node) { return node->op.traits().stateful; });
}

// Steps keep their order if they touch one buffer and either writes it, if both have state, or
// if both use one plug-in's instance.
Predecessors FindPredecessors(const Plan& plan, const Compilation& compilation) {
  Predecessors all(plan.steps.size());
  std::vector<int> writer(plan.buffers.size(), kNoStep);
  std::vector<std::vector<int>> readers(plan.buffers.size());
  std::vector<int> last_of_backend(compilation.backends().size(), kNoStep);
  int last_stateful = kNoStep;
  for (int index = 0; index < std::ssize(plan.steps); ++index) {
    const Step& step = plan.steps[index];
    std::vector<int>& before = all[index];
    for (const int buffer : step.reads) {
      before.push_back(writer[buffer]);
      readers[buffer].push_back(index);
    }
    for (const int buffer : step.writes) {
      before.push_back(std::exchange(writer[buffer], index));
      before.insert(before.end(), readers[buffer].begin(), readers[buffer].end());
      readers[buffer].clear();
    }
    if (IsStateful(step)) before.push_back(std::exchange(last_stateful, index));
    if (step.backend != kNoBackend && !compilation.backends()[step.backend].built_in) {
      before.push_back(std::exchange(last_of_backend[step.backend], index));
    }
    std::erase_if(before, [&](int other) { return other == kNoStep || other == index; });
    std::sort(before.begin(), before.end());
    before.erase(std::unique(before.begin(), before.end()), before.end());
  }
  return all;
}

// All earlier steps lead to step s if each has a successor no later than s, and likewise backwards.
std::vector<bool> FindWaists(const Predecessors& predecessors) {
  const auto count = static_cast<int>(predecessors.size());
  std::vector<int> first_successor(count, count);
  std::vector<bool> waist(count);
  for (int step = count - 1, earliest = count; step >= 0; --step) {
    for (const int before : predecessors[step]) first_successor[before] = step;
    waist[step] = earliest >= step;
    earliest = std::min(earliest, predecessors[step].empty() ? kNoStep : predecessors[step].back());
  }
  for (int step = 0, latest = 0; step < count; ++step) {
    if (latest > step) waist[step] = false;
    latest = std::max(latest, first_successor[step]);
  }
  return waist;
}

}  // namespace

void FindDependencies(Plan& plan, const Compilation& compilation) {
  const Predecessors predecessors = FindPredecessors(plan, compilation);
  const std::vector<bool> waist = FindWaists(predecessors);
  const auto count = static_cast<int>(plan.steps.size());
  for (int step = 0, begin = 0; step < count; ++step) {
    for (const int before : predecessors[step]) {
      if (before < begin) continue;
      plan.steps[before].successors.push_back(step);
      ++plan.steps[step].predecessors;
    }
    if (waist[step] || step + 1 == count || waist[step + 1])
      plan.stretch_ends.push_back(begin = step + 1);
  }
}

}  // namespace circlet
