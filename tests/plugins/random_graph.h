#pragma once

#include "support/graph_builder.h"

namespace circlet::test {

// A model of branching image operators, IF and WHILE, in float32 or int8. Its inputs are an image
// [n,h,w,3], of any size, and a bool that the IF nodes follow.
Model RandomImageModel(Rng& rng);

}  // namespace circlet::test
