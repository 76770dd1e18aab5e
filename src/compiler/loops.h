#pragma once

// What can be told of a WHILE from its subgraphs. Its values are known by their position among the
// node's operands.

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace circlet {

// A clause `counter < limit` of the condition, for an int32 to which each turn adds 1.
struct LoopBound {
  static constexpr int kConstant = -1;

  int counter = 0;
  int limit = kConstant;  // An invariant value.
  int64_t constant = 0;
};

struct LoopFacts {
  // False if the node's operands do not match its subgraphs', or one of those lists a tensor as two
  // inputs. Then nothing below holds.
  bool regular = false;
  std::vector<bool> invariant;    // Whether the body passes the value on unchanged.
  std::vector<bool> counts;       // Whether it is an int32 to which the body adds 1.
  std::vector<LoopBound> bounds;  // If not empty, the condition is that all these hold.
  // The lists of which the body sets or appends one element, once it has read all that it needs.
  std::vector<int> edited_lists = {};
};

LoopFacts AnalyzeLoop(const Graph& graph, const Node& loop);

}  // namespace circlet
