#pragma once

// A tensor of type kResource holds a handle: it names a variable or a hash table of the session.

#include "graph/bound_node.h"

namespace circlet {

inline constexpr TypeSet kHandleTypes = {DataType::kResource, DataType::kInt32};

inline void RequireHandleInput(const BoundNode& node) {
  const Operand& handle = node.Input(0, kHandleTypes);
  Require(handle.elements() == 1, "input 0 is {}; expected one handle", handle);
}

// For a node that makes a handle. Converters declare it as a scalar, or as a vector of one.
inline Shape InferHandle(const BoundNode& node) {
  node.RequireCounts(0, 0);
  const Operand& handle = node.Output(0, kHandleTypes);
  return handle.elements() == 1 ? handle.shape : Shape();
}

}  // namespace circlet
