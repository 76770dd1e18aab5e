#pragma once

#include <string>
#include <vector>

#include "run/job.h"

namespace circlet::cli {

// Runs the job for each file under the folders among `paths`, and prints a line of JSON for each.
// Files of several folders go together by name. Throws at the end if any failed.
void RunBatch(Job& job, const std::vector<std::string>& paths, const std::string& output_dir);

}  // namespace circlet::cli
