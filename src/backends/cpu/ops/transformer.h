#pragma once

#include "backends/cpu/planning/registry.h"

namespace circlet::cpu {

// Products with weights in blocks. Their matcher must come before those of element-wise work.
void RegisterBlockProducts(KernelRegistry& registry);
void RegisterCachedAttention(KernelRegistry& registry);
void RegisterRotaryAndGate(KernelRegistry& registry);

}  // namespace circlet::cpu
