#pragma once

#include "circlet/inspect.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"

namespace circlet {

PlanReport ReportPlan(const Compilation& compilation, const Plan& plan);

}  // namespace circlet
