// What register_quantized.cc takes from the other files of this folder.
#pragma once

#include "backends/cpu/planning/registry.h"

namespace circlet::cpu::integer {

void RegisterReductions(KernelRegistry& registry);
void RegisterSoftmax(KernelRegistry& registry);

}  // namespace circlet::cpu::integer
