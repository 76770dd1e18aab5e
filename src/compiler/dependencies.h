#pragma once

#include "compiler/compilation.h"
#include "compiler/plan.h"

namespace circlet {

// Fills in what the parallel executor needs: the plan's stretches, and the order within each.
// A step that every other step either precedes or follows is a stretch by itself.
void FindDependencies(Plan& plan, const Compilation& compilation);

}  // namespace circlet
