#pragma once

#include <string>
#include <vector>

#include "arguments.h"
#include "circlet/model.h"

namespace circlet::cli {

bool IsFolder(const std::string& path);

Model LoadModel(const std::string& path, const Arguments& arguments);

// Throws if one of `outputs` is a file that the command reads, or two are the same file. Empty
// paths are skipped.
void RequireSafeToWrite(const std::vector<std::string>& outputs, const Model& model,
                        const Arguments& arguments);

}  // namespace circlet::cli
