#pragma once

#include "common/runner.h"
#include "profile/report.h"

namespace circlet::cli {

// Watches that many runs, and fills in the report's plans, steps and trace, less the shares.
void RecordRuns(Runner& runner, int runs, ProfileReport& report);

}  // namespace circlet::cli
