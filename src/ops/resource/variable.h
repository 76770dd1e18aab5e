#pragma once

// Variables belong to a session, and all of its subgraphs share them.

#include <string>

#include "graph/bound_node.h"

namespace circlet {

// The handle of the variable with these two names.
struct VarHandle {
  static constexpr std::string_view kName = "VAR_HANDLE";
  static constexpr OpTraits kTraits = {.stateful = true};
  std::string container;
  std::string shared_name;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Input: a handle.
struct ReadVariable {
  static constexpr std::string_view kName = "READ_VARIABLE";
  static constexpr OpTraits kTraits = {.stateful = true, .typed_input = -1};

  // Whether the output has the shape that the model declares, which the kernel then checks.
  // Otherwise it is sized at run time. A declared scalar may be a tensor of unknown rank.
  static bool HasFixedShape(const BoundNode& node);
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: a handle, the new value. Its type and shape may differ from the old one's.
struct AssignVariable {
  static constexpr std::string_view kName = "ASSIGN_VARIABLE";
  static constexpr OpTraits kTraits = {.stateful = true, .typed_input = 1};

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
