#pragma once

#include "llm/files/weights.h"

namespace circlet::llm {

// The tensors of a safetensors file, which point into it.
Weights ReadSafetensors(Bytes file);

}  // namespace circlet::llm
