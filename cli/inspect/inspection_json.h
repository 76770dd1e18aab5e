#pragma once

#include <vector>

#include "common/json.h"
#include "inspect/plan_report.h"

namespace circlet::cli {

Json PlansJson(const std::vector<PlanReport>& plans);

}  // namespace circlet::cli
