#pragma once

// The samples that `--input` names.

#include <string>
#include <vector>

#include "arguments.h"
#include "circlet/dataset.h"
#include "common/entry.h"
#include "formats/npy.h"

namespace circlet::cli {

struct Samples {
  Dataset data;
  std::vector<std::string> names;  // From a folder: each sample's file, relative to it.
};

TensorView ViewOf(const Array& array);

// Folders have a sample in each file, and those of several go together by name. Any other file may
// hold many samples along its first axis. `keep` may turn files of a folder down. The model, the
// entry and the arguments must outlive the result.
Samples LoadSamples(const Model& model, const Entry& entry, const Arguments& arguments,
                    bool (*keep)(const std::string& name) = nullptr);

// Before the work, so that none is lost to a path that cannot be used.
void CheckOutputs(const std::vector<std::string>& outputs, const Model& model,
                  const Arguments& arguments);

}  // namespace circlet::cli
