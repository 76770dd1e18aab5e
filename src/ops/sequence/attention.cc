#include "ops/sequence/attention.h"

#include "ops/sequence/recurrence.h"

namespace circlet {
namespace {

constexpr DataType kFloat = DataType::kFloat32;

void RequireValues(const Operand& operand, int64_t count, std::string_view role) {
  Require(operand.elements() == count, "{} {}: expected {} values", role, operand, count);
}

}  // namespace

void Rope::Fields(FieldList& field) { field("mode", mode); }

Shapes Rope::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  const Operand& input = node.Input(0, kFloat, 4);
  Require(input.shape.back() % 2 == 0, "the last axis of input {} does not divide into pairs",
          input);
  for (const int index : {1, 2}) {
    const Operand& table = node.Input(index, kFloat);
    Require(table.shape.back() == input.shape.back() &&
                Broadcast(input.shape, table.shape) == input.shape,
            "table {} does not match input {}", table, input);
  }
  node.Output(0, kFloat);
  return input.shape;
}

Shapes Attention::Infer(const BoundNode& node) const {
  node.RequireCounts(kInputCount, kInputCount);
  const Operand& input = node.Input(kInput, kFloat);
  const int64_t width = input.shape.back();
  RequireSupported(input.elements() == width, "input {} has more or less than one step", input);
  const Operand& keys = node.Input(kKeyCache, kFloat, 4);
  const Operand& values = node.Input(kValueCache);
  const auto [batches, length, heads, depth] = keys.Dims<4>();
  Require(batches == 1 && length > 0 && heads * depth == width && width > 0 && depth % 2 == 0,
          "key cache {} does not match input {}", keys, input);
  RequireOperand(&values, true, keys.shape, kFloat, "value cache");
  Require(!node.Declaration(keys).constant() && !node.Declaration(values).constant(),
          "a cache is a constant, so it cannot be written");
  for (const int index : {kQueryWeights, kKeyWeights, kValueWeights, kOutputWeights}) {
    RequireFloatMatrix(&node.Input(index), true, {width, width}, "weights");
  }
  RequireValues(node.Input(kCosines, kFloat), depth, "cosines");
  RequireValues(node.Input(kSines, kFloat), depth, "sines");
  RequireValues(node.Input(kMask, kFloat), length, "mask");
  RequireValues(node.Input(kPosition, kIndexTypes), 1, "position");
  node.Output(0, kFloat);
  return input.shape;
}

}  // namespace circlet
