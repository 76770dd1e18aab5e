#pragma once

// Questions that every matcher of patterns asks about a node.

#include <optional>

#include "graph/bound_node.h"
#include "ops/fused_activation.h"

namespace circlet {

// Whether the node only gives its input another shape.
bool IsReshape(const BoundNode& node);

// The fused activation of ADD, SUB, MUL or DIV. kNone for every other node.
Activation ActivationOf(const BoundNode& node);

// The value of a float32 constant with one element.
std::optional<float> ScalarOf(const Operand& operand);

// Whether `node` is not null, has one output, and gives the same result if it runs later.
bool CanDefer(const BoundNode* node);

}  // namespace circlet
