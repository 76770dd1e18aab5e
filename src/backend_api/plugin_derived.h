#pragma once

#include <optional>
#include <string_view>

#include "graph/bound_node.h"

namespace circlet {

// What the operators' definitions work out for our own kernels, as attributes for plug-ins, whose
// names begin with a dot. Empty, or it throws, if the node has no such thing.
std::optional<Attribute> DeriveAttribute(const BoundNode& node, std::string_view name);

}  // namespace circlet
