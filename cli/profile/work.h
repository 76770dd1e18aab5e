#pragma once

#include <string>

#include "compiler/plan.h"

namespace circlet::cli {

// The types that a product multiplies. A back end has a peak for each pair.
struct Operands {
  DataType input = DataType::kFloat32;
  DataType weights = DataType::kFloat32;

  auto operator<=>(const Operands&) const = default;
};

std::string ToString(const Operands& operands);  // "int8", "float32 x int8"

struct Work {
  double multiply_adds = 0;
  Operands operands = {};
};

// What the plain definition of a convolution, product or recurrence takes at these shapes, padding
// included. Other operators have none.
Work WorkOf(const Placement& placement, const Subgraph& subgraph);

}  // namespace circlet::cli
