#pragma once

#include "backends/cpu/planning/registry.h"

namespace circlet::cpu::general {

void RegisterGradients(KernelRegistry& registry);

}  // namespace circlet::cpu::general
