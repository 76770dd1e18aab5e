#pragma once

#include "backend_api/plan_builder.h"
#include "ops/stablehlo/gather_scatter.h"
#include "ops/stablehlo/reduce_window.h"

namespace circlet::ref {

void BuildStablehloGather(const StablehloGather& op, const BoundNode& node, PlanBuilder& builder);
void BuildStablehloScatter(const StablehloScatter& op, const BoundNode& node, PlanBuilder& builder);
void AddWindowReduction(const WindowReduction& reduction, const BoundNode& node,
                        PlanBuilder& builder);

template <typename T>
void BuildReduceWindow(const T& op, const BoundNode& node, PlanBuilder& builder) {
  AddWindowReduction(op.Resolve(node), node, builder);
}

}  // namespace circlet::ref
