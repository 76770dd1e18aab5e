#pragma once

#include <optional>
#include <string>

#include "circlet/options.h"
#include "profile/work.h"

namespace circlet::cli {

// The best rate at which a back end was seen to multiply, on this machine.
struct Peak {
  double multiply_adds_per_ms = 0;
  std::string product = {};  // The one that reached it: "CONV_2D 512x512x512".
};

// Times square products of growing size, with the threads and back-end settings of `options`.
// Empty if the back end takes none of them.
std::optional<Peak> MeasurePeak(const std::string& backend, Operands operands,
                                const CompileOptions& options);

}  // namespace circlet::cli
