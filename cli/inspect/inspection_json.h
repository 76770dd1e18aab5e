#pragma once

#include <vector>

#include "circlet/inspect.h"
#include "common/json.h"

namespace circlet::cli {

Json PlansJson(const std::vector<PlanReport>& plans);

}  // namespace circlet::cli
