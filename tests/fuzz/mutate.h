#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace circlet::test {

// One change to a graph: what kind, to which tensor or node, where in it, and to what.
struct Mutation {
  uint8_t kind;
  uint8_t target;
  uint8_t place;
  uint8_t value;
};

// Keeps constants and scales the size that their tensor needs, so that most results pass Verify
// and reach the operators' own checks. May throw an Error.
void Apply(const Mutation& mutation, Graph& graph);

}  // namespace circlet::test
