#pragma once

#include "train/var.h"

namespace circlet::train {

// Adds simpler nodes that do the work of this one, and returns what stands for its outputs. Nothing
// if it needs no decomposing. A recurrent operator starts from zeros, and leaves no state.
Vars Decompose(const NodeView& node);

Vars DecomposeRecurrent(const NodeView& node);

}  // namespace circlet::train
