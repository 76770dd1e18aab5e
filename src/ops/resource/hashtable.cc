#include "ops/resource/hashtable.h"

#include "ops/resource/handle.h"
#include "ops/tensor/moved.h"

namespace circlet {

void Hashtable::Fields(FieldList& field) {
  field("table_id", table_id);
  field("key_dtype", key_dtype);
  field("value_dtype", value_dtype);
}

Shapes Hashtable::Infer(const BoundNode& node) const {
  RequireSupported(kTableKeyTypes.Contains(key_dtype), "the keys are {}; expected {}", key_dtype,
                   kTableKeyTypes);
  return InferHandle(node);
}

Shapes HashtableImport::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3, 0);
  RequireHandleInput(node);
  const Operand& keys = node.Input(1, kTableKeyTypes);
  const Operand& values = node.Input(2, kPlainOrString);
  Require(keys.shape == values.shape, "keys {} do not match values {}", keys, values);
  return {};
}

Shapes HashtableFind::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  RequireHandleInput(node);
  MovedInput(node, 2, kPlainOrString);
  RequireFillValue(node, 2);
  return SizedOutput(node, node.Input(1, kTableKeyTypes).shape);
}

Shapes HashtableSize::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  RequireHandleInput(node);
  node.Output(0, DataType::kInt64);
  return Shape{1};
}

}  // namespace circlet
