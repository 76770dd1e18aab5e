#pragma once

#include <optional>

#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

// Claims the run of layers that starts at `node`, each with its padding, activation and addend.
std::optional<Group> MatchLayers(const BoundNode& node, const Planner& planner);

// For a node of which DescribeLayer gives a layer. The matcher normally claims it first.
void BuildLayer(const BoundNode& node, Planner& planner);

}  // namespace circlet::cpu
