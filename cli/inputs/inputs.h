#pragma once

#include <vector>

#include "arguments.h"
#include "circlet/session.h"
#include "common/runner.h"
#include "formats/npy.h"

namespace circlet::cli {

// The model's TFLite metadata for the entry. If it is damaged there is a warning, and none.
SubgraphMetadata UsableMetadata(const Model& model, const Entry& entry);

// What `--input` names for each input.
std::vector<std::string> InputPaths(const Entry& entry, const Arguments& arguments);

// One array for each input. For `--sequence` they have one more axis in front, of the same length
// in all.
std::vector<Array> LoadInputs(const std::vector<std::string>& paths, const Entry& entry,
                              const SubgraphMetadata& metadata, const Arguments& arguments);
std::vector<Array> LoadInputs(const Runner& runner, const Arguments& arguments);

// Sets the inputs from `--input`, or without it to seeded values.
void LoadOrSeedInputs(Runner& runner, const Arguments& arguments);

// Seeded values for floats and quantized types. Other inputs may be indices, so they stay zero.
void SeedInputs(const Entry& entry, Session& session);

}  // namespace circlet::cli
