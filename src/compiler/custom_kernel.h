#pragma once

// Runs an application's CustomKernel as an operator.

#include "backend/plan_builder.h"
#include "compiler/workspace.h"

namespace circlet {

Shapes InferCustomShapes(Workspace& workspace, const BoundNode& node);

// Declares the node's buffers to `builder`, and returns the step that uses them.
StepFunction MakeCustomStep(Workspace& workspace, const BoundNode& node, PlanBuilder& builder);

}  // namespace circlet
