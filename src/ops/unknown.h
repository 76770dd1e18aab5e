#pragma once

#include <optional>
#include <string>

#include "graph/bound_node.h"

namespace circlet {

// Stands in for an operator that we cannot run, so that its model still loads and can be inspected.
// Node::code has its real name.
struct UnknownOp {
  static constexpr std::string_view kName = "UNKNOWN";
  std::string reason;  // And the remedy, where there is more to say than that it is missing.
  // Where they could be read. The compiler may then have a recipe for it: see expansion.h.
  std::optional<Attributes> options = {};

  Shapes Infer(const BoundNode& node) const {
    Fail(ErrorCode::kUnsupported, "Unsupported operator: {}", node.node().op_name());
  }
};

// A CUSTOM node for which the application has registered a kernel. That kernel infers the shapes.
struct ApplicationOp {
  static constexpr std::string_view kName = "CUSTOM";
  static constexpr OpTraits kTraits = {.stateful = true, .custom = true};

  Shapes Infer(const BoundNode& node) const {
    std::vector<Shape> declared;
    for (int i = 0; i < node.output_count(); ++i) {
      declared.push_back(node.Output(i, kPlainTypes).shape);
    }
    return declared;
  }
};

}  // namespace circlet
