#pragma once

// Checks shared by the operators that move elements without looking at them. They copy quantized
// values as they are: the compiler converts around a node whose output has another scale.

#include "graph/bound_node.h"

namespace circlet {

inline constexpr TypeSet kPlainOrString = {kPlainTypes, DataType::kString};

// An input of one of `types`. Every output must have its type.
const Operand& MovedInput(const BoundNode& node, int index, TypeSet types = kPlainTypes);

// What Infer returns for one output of `shape`. The size of strings is known only as they are
// written, so operators that allow them also have an OutputShape for their kernel.
Shapes SizedOutput(const BoundNode& node, const Shape& shape);

// A Known vector of `count` integers. `role` names it in the error.
std::vector<int64_t> IntsOfCount(const BoundNode& node, int index, int64_t count,
                                 std::string_view role);

// Throws unless the input is one value of the output's type.
void RequireFillValue(const BoundNode& node, int index);

// Throws unless the output's type can hold its zero point, which padding is filled with.
void RequireZeroPoint(const BoundNode& node);

// A Known vector of dimensions.
Shape ShapeInput(const BoundNode& node, int index);

// The length of `size` elements that are `step` apart.
inline int64_t Spread(int64_t size, int64_t step) { return size == 0 ? 0 : (size - 1) * step + 1; }

// The axes [begin, end) of a shape, and the axes of one shape followed by those of another.
Shape Axes(const Shape& shape, int begin, int end);
Shape Joined(const Shape& front, const Shape& back);

}  // namespace circlet
