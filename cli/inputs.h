#pragma once

#include <vector>

#include "arguments.h"
#include "circlet/session.h"
#include "entry.h"
#include "formats/npy.h"

namespace circlet::cli {

// One array for each input, from the files that `--input` names. For `--sequence` they have one
// more axis in front, of the same length in all.
std::vector<Array> LoadInputs(const Entry& entry, const Arguments& arguments);

// Seeded values for floats and quantized types. Other inputs may be indices, so they stay zero.
void SeedInputs(const Entry& entry, Session& session);

}  // namespace circlet::cli
