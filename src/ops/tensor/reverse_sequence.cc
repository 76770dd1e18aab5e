#include "ops/tensor/reverse_sequence.h"

#include "ops/tensor/moved.h"

namespace circlet {

void ReverseSequence::Fields(FieldList& field) {
  field("seq_dim", seq_dim);
  field("batch_dim", batch_dim);
}

Shapes ReverseSequence::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Shape& input = MovedInput(node, 0).shape;
  const int batch = input.Axis(batch_dim);
  Require(input.Axis(seq_dim) != batch, "seq_dim and batch_dim are both axis {}", batch);
  const Operand& lengths = node.Input(1, kIndexTypes, 1);
  Require(lengths.elements() == input[batch], "the lengths are {}; expected {} of them", lengths,
          input[batch]);
  return input;
}

}  // namespace circlet
