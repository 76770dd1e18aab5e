#pragma once

#include "graph/bound_node.h"

namespace circlet {

// Inputs: data, a length for each index of `batch_dim`. Reverses that many elements at the start
// of `seq_dim`, and keeps the rest.
struct ReverseSequence {
  static constexpr std::string_view kName = "REVERSE_SEQUENCE";
  int32_t seq_dim = 0;
  int32_t batch_dim = 0;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
