#include "ops/tensor/search.h"

#include <cmath>

namespace circlet {

Shapes Where::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  node.Input(0, kOrderedTypes);
  node.Output(0, kIndexTypes);
  return Shapes::AtRunTime();
}

// The output tensor states the type too.
void Unique::Fields(FieldList& field) { field.Ignore("idx_out_type"); }

Shapes Unique::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1, 2);
  node.Output(0, node.Input(0, kOrderedTypes, 1).dtype);
  node.Output(1, kIndexTypes);
  return Shapes::AtRunTime();
}

Shapes TopKV2::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2, 2);
  const Operand& input = node.Input(0, kOrderedTypes);
  node.Output(0, input.dtype);
  const bool narrow = node.Output(1, {kIndexTypes, DataType::kInt16}).dtype == DataType::kInt16;
  Require(!narrow || input.shape.back() - 1 <= INT16_MAX, "int16 cannot hold the indices of {}",
          input);
  const int64_t k = node.Int(1);
  Require(input.rank() > 0 && k >= 0 && k <= input.shape.back(),
          "cannot take the top {} along the last axis of {}", k, input);
  return std::vector<Shape>(2, input.shape.With(input.rank() - 1, k));
}

void Bucketize::Fields(FieldList& field) { field("boundaries", boundaries); }

Shapes Bucketize::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  node.Output(0, DataType::kInt32);
  float previous = -INFINITY;
  for (const float boundary : boundaries) {
    Require(boundary >= previous, "boundary {} comes after {}; expected ascending order", boundary,
            previous);
    previous = boundary;
  }
  return node.Input(0, kTypes).shape;
}

}  // namespace circlet
