#pragma once

#include <string>
#include <vector>

#include "common/entry.h"
#include "formats/npy.h"

namespace circlet::cli {

// An array for each output. `paths` is a folder of output_<i>.npy, a .npz, or a .npy for each.
std::vector<Array> LoadSavedOutputs(const std::vector<std::string>& paths, const Entry& entry);

}  // namespace circlet::cli
