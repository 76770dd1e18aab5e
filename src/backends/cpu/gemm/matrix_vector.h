// Dynamic-range products of a few rows. They are bound by memory, so they read the weights as the
// model stores them, and loading does no work on those.
#pragma once

#include "backends/cpu/planning/registry.h"

namespace circlet::cpu::hybrid {

void RegisterMatrixVector(KernelRegistry& registry);

// Whether a FULLY_CONNECTED or a BATCH_MATMUL is faster in that way than with packed weights.
bool PrefersMatrixVector(const BoundNode& node);

}  // namespace circlet::cpu::hybrid
