#pragma once

// The table of operands that BoundNodes point into, as folding and planning both keep it.

#include <span>
#include <vector>

#include "graph/bound_node.h"

namespace circlet {

// One for each tensor, as declared, with its readers counted. Each of `results` counts as one.
std::vector<Operand> DeclaredOperands(const Subgraph& subgraph, std::span<const TensorId> results);

// Throws if the operand's scales do not fit the shape.
void SetShape(Operand& operand, const Shape& shape);
void SetOutputShapes(const Node& node, const Shapes& shapes, std::vector<Operand>& operands);

bool HasOnlyConstantInputs(const BoundNode& node);
bool HasEmptyOperand(const BoundNode& node);
uint64_t OutputBytes(const BoundNode& node);

}  // namespace circlet
