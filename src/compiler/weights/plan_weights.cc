#include "compiler/weights/plan_weights.h"

#include <algorithm>
#include <memory>

#include "compiler/built_parts.h"

namespace circlet {

std::span<const std::byte> PlanWeights::Find(const PackingRequest& request, Urgency urgency) {
  const auto lasts = [&](const Operand* source) {
    return source == nullptr || !source->constant() || compilation_.Holds(plan_.subgraph, *source);
  };
  if (!kHasFastBackends || !std::all_of(request.sources.begin(), request.sources.end(), lasts)) {
    const auto storage = std::make_shared<AlignedBytes>(request.bytes);
    Packing(request, storage->span()).Fill([](std::span<const std::byte> /*used*/) {});
    plan_.constants.push_back(storage);
    return storage->span();
  }
  Packing* const packing = &compilation_.weights().FindOrAdd(request);
  if (packing->filled()) return packing->bytes();
  if (urgency == Urgency::kNow) {
    compilation_.weights().Fill({&packing, 1});
  } else {
    unfilled_.push_back(packing);
  }
  return packing->bytes();
}

void PlanWeights::Fill() {
  if (kHasFastBackends && !unfilled_.empty()) compilation_.weights().Fill(unfilled_);
}

}  // namespace circlet
