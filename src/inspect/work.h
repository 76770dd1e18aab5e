#pragma once

#include "circlet/profile.h"
#include "compiler/plan.h"

namespace circlet {

struct Work {
  double multiply_adds = 0;
  ProductTypes types = {};
  size_t weight_bytes = 0;
};

// What the plain definition of a convolution, product or recurrence takes at these shapes, padding
// included. Other operators have none.
Work WorkOf(const Placement& placement, const Subgraph& subgraph);

}  // namespace circlet
