#pragma once

#include "backend_api/plan_builder.h"
#include "ops/nnapi/regions.h"

namespace circlet::ref {

void BuildRoiAlign(const RoiAlign& op, const BoundNode& node, PlanBuilder& builder);
void BuildRoiPooling(const RoiPooling& op, const BoundNode& node, PlanBuilder& builder);
void BuildHeatmapMaxKeypoint(const BoundNode& node, PlanBuilder& builder);
void BuildBoxTransform(const BoundNode& node, PlanBuilder& builder);
void BuildBoxWithNmsLimit(const BoxWithNmsLimit& op, const BoundNode& node, PlanBuilder& builder);
void BuildGenerateProposals(const GenerateProposals& op, const BoundNode& node,
                            PlanBuilder& builder);
void BuildBatchedDetection(const BatchedDetection& op, const BoundNode& node, PlanBuilder& builder);

}  // namespace circlet::ref
