#pragma once

#include <vector>

#include "backend_api/weight_store.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"

namespace circlet {

// The weight store as back ends see it while they make one plan. A packing belongs to the
// compilation, unless it comes from a value that was folded for this plan; then the plan holds it.
class PlanWeights final : public WeightStore {
 public:
  PlanWeights(Compilation& compilation, Plan& plan) : compilation_(compilation), plan_(plan) {}

  std::span<const std::byte> Find(const PackingRequest& request, Urgency urgency) override;
  // Fills all that the plan has asked for.
  void Fill();

 private:
  Compilation& compilation_;
  Plan& plan_;
  std::vector<Packing*> unfilled_;
};

}  // namespace circlet
