#pragma once

#include <optional>

#include "backends/cpu/planning/planner.h"

namespace circlet::cpu::f32 {

// Claims the run of layers that starts at `node`, each with its padding, activation and addend.
std::optional<Group> MatchLayers(const BoundNode& node, const Planner& planner);

}  // namespace circlet::cpu::f32
