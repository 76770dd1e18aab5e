#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "run/job.h"

namespace circlet::cli {

// The files under the folders among `paths`, relative to those. Throws if there are none.
std::set<std::filesystem::path> NamesUnder(const std::vector<std::string>& paths);
// `paths`, with each folder replaced by its file of this name.
std::vector<std::string> FilesFor(const std::filesystem::path& name,
                                  std::vector<std::string> paths);

// Runs the job for each file under the folders among `paths`, and prints a line of JSON for each.
// Files of several folders go together by name. Throws at the end if any failed.
void RunBatch(Job& job, const std::vector<std::string>& paths, const std::string& output_dir);

}  // namespace circlet::cli
