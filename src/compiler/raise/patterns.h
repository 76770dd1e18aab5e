#pragma once

// Each finder looks for one pattern around a node. It sees concrete shapes and folded constants,
// which is what lets it follow the reshapes that converters scatter through a formula.

#include <optional>
#include <vector>

#include "backend_api/node_set.h"
#include "ops/node_facts.h"

namespace circlet {

// One operator that gives the output of the last of `nodes`. No other of their outputs is needed.
struct Pattern {
  NodeSet nodes;
  Op op;
  std::vector<TensorId> inputs;
};

using PatternFinder = std::optional<Pattern> (*)(const BoundNode& node, const Sequence& sequence);

// MaskedAttention, from its first product.
std::optional<Pattern> FindAttention(const BoundNode& node, const Sequence& sequence);
// Norm and GELU, from a node that reads their input.
std::optional<Pattern> FindFormula(const BoundNode& node, const Sequence& sequence);
// ROPE, from its last sum.
std::optional<Pattern> FindRope(const BoundNode& node, const Sequence& sequence);
// GatedProduct, from its last product.
std::optional<Pattern> FindGatedProduct(const BoundNode& node, const Sequence& sequence);

// In the order in which they are raised: a gate may be a GELU that was spelled out.
inline constexpr PatternFinder kPatternFinders[] = {FindAttention, FindFormula, FindRope,
                                                    FindGatedProduct};

}  // namespace circlet
