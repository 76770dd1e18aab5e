#pragma once

#include "common/runner.h"

namespace circlet::cli {

// Gives both the same numbers, each in its own type and quantization. Files are read for the
// baseline. Seeded values are those of the quantized side, so that both can hold them.
void SetSameInputs(Runner& baseline, Runner& candidate, const Arguments& arguments);

}  // namespace circlet::cli
