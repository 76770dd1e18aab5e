#pragma once

#include <array>
#include <string>
#include <vector>

#include "graph/bound_node.h"

namespace circlet {

// A sum of products of one or two float32 inputs in NumPy's notation: "...ij,jk->...ik".
struct Einsum {
  static constexpr std::string_view kName = "Einsum";
  static constexpr OpTraits kTraits = {.custom = true};
  std::string equation;

  // One for each distinct letter, and each axis that "..." stands for.
  struct Loop {
    int64_t count = 1;
    std::array<int64_t, 2> strides{};  // In each input; 0 where it lacks the axis or broadcasts.
  };
  struct Loops {
    std::vector<Loop> kept;  // The output's axes.
    std::vector<Loop> summed;
  };

  void Fields(FieldList& field);
  Loops Resolve(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
