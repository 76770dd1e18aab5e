#include "ops/resource/variable.h"

#include "ops/resource/handle.h"
#include "ops/tensor/moved.h"

namespace circlet {

void VarHandle::Fields(FieldList& field) {
  field("container", container);
  field("shared_name", shared_name);
}

Shapes VarHandle::Infer(const BoundNode& node) const { return InferHandle(node); }

bool ReadVariable::HasFixedShape(const BoundNode& node) {
  const Tensor& output = node.Declaration(node.Output());
  return output.type.rank() > 0 && output.type.elements() > 0 && !output.has_dynamic_shape() &&
         output.type.dtype != DataType::kString;
}

Shapes ReadVariable::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  RequireHandleInput(node);
  const Operand& output = node.Output(0, kPlainOrString);
  return HasFixedShape(node) ? Shapes(output.shape) : Shapes::AtRunTime();
}

Shapes AssignVariable::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2, 0);
  RequireHandleInput(node);
  node.Input(1, kPlainOrString);
  return {};
}

}  // namespace circlet
