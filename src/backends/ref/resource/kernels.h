#pragma once

#include "backend_api/plan_builder.h"
#include "ops/resource/hashtable.h"
#include "ops/resource/variable.h"

namespace circlet::ref {

void BuildVarHandle(const VarHandle& op, const BoundNode& node, PlanBuilder& builder);
void BuildReadVariable(const BoundNode& node, PlanBuilder& builder);
void BuildAssignVariable(const BoundNode& node, PlanBuilder& builder);

void BuildHashtable(const Hashtable& op, const BoundNode& node, PlanBuilder& builder);
void BuildHashtableImport(const BoundNode& node, PlanBuilder& builder);
void BuildHashtableFind(const BoundNode& node, PlanBuilder& builder);
void BuildHashtableSize(const BoundNode& node, PlanBuilder& builder);

}  // namespace circlet::ref
