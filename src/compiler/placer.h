#pragma once

#include <span>

#include "compiler/lowering.h"

namespace circlet {

// Gives each node the first back end that both accepts and prepares it, and lowers them in
// sequences. `placements` has an entry for each node, and receives the choices and their reasons.
void PlaceAndLower(PlanContext& context, const Plan& plan, std::span<const BoundNode> nodes,
                   std::span<Placement* const> placements, Lowering& lowering);

}  // namespace circlet
