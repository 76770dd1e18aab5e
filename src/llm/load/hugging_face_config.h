#pragma once

#include "llm/files/json.h"
#include "llm/network/architecture.h"

namespace circlet::llm {

// From a config.json of Transformers 4 or 5. What it leaves out is as in Transformers.
Architecture ArchitectureOfConfig(const Json& config);

}  // namespace circlet::llm
