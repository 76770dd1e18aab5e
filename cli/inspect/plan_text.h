#pragma once

#include <vector>

#include "circlet/inspect.h"

namespace circlet::cli {

void PrintPlans(const std::vector<PlanReport>& plans);

}  // namespace circlet::cli
