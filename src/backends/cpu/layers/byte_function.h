// Element-wise operators whose only variable input is one 8-bit tensor. However many of them are
// combined, as in x * logistic(x), the result is a table of 256 bytes.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/planning/planner.h"
#include "ops/math/quantized_unary.h"

namespace circlet::cpu {

struct ByteFunction {
  std::vector<const BoundNode*> nodes;  // In order; only the last one's output is needed elsewhere.
  ByteTable table;
};

// The largest function of `input` among the unclaimed nodes. It starts with `first`; if that is
// null, it must take all the readers of `input`.
std::optional<ByteFunction> FindByteFunction(const Operand& input, const BoundNode* first,
                                             const Planner& planner);

Support SupportsByteFunction(const BoundNode& node, Isa isa);
void BuildByteFunction(const BoundNode& node, Planner& planner);
std::optional<Group> MatchByteFunctions(const BoundNode& node, const Planner& planner);

}  // namespace circlet::cpu
