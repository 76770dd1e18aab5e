#pragma once

#include <memory>

#include "compiler/plan.h"
#include "compiler/plan_context.h"
#include "compiler/plan_scope.h"

namespace circlet {

// Whether the tensors that enter a segment hold their values yet, or only their shapes.
enum class Knowledge { kShapes, kValues };

// Plans the segment that starts at position `begin`, for the tensors that the scope holds now.
// Null if its first node needs a value, and only shapes are known.
std::unique_ptr<Plan> PlanSegment(PlanContext& context, PlanScope& scope, size_t begin,
                                  Knowledge knowledge);

}  // namespace circlet
