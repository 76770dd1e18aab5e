#include "ops/math/random.h"

namespace circlet {
namespace {

Shape InferFromShapeInput(const BoundNode& node) {
  node.Input(0, kIndexTypes, 1);
  node.Output(0, DataType::kFloat32);
  return node.Ints(0);
}

}  // namespace

void SeededRandom::Fields(FieldList& field) {
  field("seed", seed);
  field("seed2", seed2);
}

Shapes SeededRandom::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  return InferFromShapeInput(node);
}

Shapes Multinomial::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& logits = node.Input(0, kTypes, 2);
  Require(logits.shape[1] > 0, "input {} has no class", logits);
  node.Output(0, kIndexTypes);
  return Shape{logits.shape[0], node.Int(1)};
}

void StatelessRandomUniform::Fields(FieldList& field) {
  // The tensors state their own types.
  for (const auto* name : {"T", "Tseed", "dtype"}) field.Ignore(name);
}

Shapes StatelessRandomUniform::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  Require(node.Input(1, kIndexTypes).elements() == 2, "input 1 is {}; expected two seeds",
          node.Input(1));
  return InferFromShapeInput(node);
}

Shapes RngBitGenerator::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1, 2);
  const Operand& state = node.Input(0, kTypes, 1);
  Require(state.elements() == 2 || (state.elements() == 3 && algorithm != Algorithm::kThreefry),
          "the state is {}; expected 2 values, or for Philox 3", state);
  node.Output(0, kTypes);
  const Operand& bits = node.Output(1, {kIndexTypes, DataType::kUint32, DataType::kUint64});
  return std::vector<Shape>{state.shape, bits.shape};
}

}  // namespace circlet
