#pragma once

#include "backend_api/plan_builder.h"
#include "ops/detection/detection.h"

namespace circlet::ref {

void BuildDetectionPostProcess(const DetectionPostProcess& op, const BoundNode& node,
                               PlanBuilder& builder);
void BuildNonMaxSuppression(const BoundNode& node, PlanBuilder& builder);

}  // namespace circlet::ref
