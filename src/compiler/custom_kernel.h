#pragma once

// Runs an application's CustomKernel as an operator.

#include "backend_api/plan_builder.h"
#include "compiler/plan_context.h"

namespace circlet {

Shapes InferCustomShapes(PlanContext& context, const BoundNode& node);

// Declares the node's buffers to `builder`, and returns the step that uses them.
StepFunction MakeCustomStep(PlanContext& context, const BoundNode& node, PlanBuilder& builder);

}  // namespace circlet
