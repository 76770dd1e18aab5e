// Quantized operators that compute in 32-bit lanes: those on int16, and the 8-bit ones that have no
// narrower kernel in ../quant.
#pragma once

#include "backends/cpu/planning/registry.h"

namespace circlet::cpu::integer {

void RegisterReductions(KernelRegistry& registry);
void RegisterSoftmax(KernelRegistry& registry);

}  // namespace circlet::cpu::integer
