#include "ops/text/text.h"

#include "ops/tensor/moved.h"

namespace circlet {

void SkipGram::Fields(FieldList& field) {
  field("ngram_size", ngram_size);
  field("max_skip_size", max_skip_size);
  field("include_all_ngrams", include_all_ngrams);
}

Shapes SkipGram::Infer(const BoundNode& node) const {
  node.RequireCounts(1, 1);
  const Operand& input = MovedInput(node, 0, DataType::kString);
  Require(input.elements() == 1, "input 0 is {}; expected one string", input);
  Require(ngram_size > 0 && max_skip_size >= 0,
          "ngram_size is {} and max_skip_size {}; expected at least 1 and 0", ngram_size,
          max_skip_size);
  return Shapes::AtRunTime();
}

void LshProjection::Fields(FieldList& field) { field("type", type); }

Shapes LshProjection::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 3);
  const Operand& seeds = node.Input(0, DataType::kFloat32, 2);
  const Operand& data = node.Input(1, kPlainOrString);
  node.Output(0, DataType::kInt32);
  Require(type != Type::kUnknown, "the projection type is neither SPARSE nor DENSE");
  Require(seeds.shape[1] <= 32, "the seeds are {}; expected at most 32 bits a function", seeds);
  Require(data.rank() > 0 && data.shape[0] > 0, "the data, {}, has no rows", data);
  if (node.OptionalInput(2) != nullptr) {
    const Operand& weights = node.Input(2, DataType::kFloat32, 1);
    Require(weights.elements() == data.shape[0], "weights {} do not match data {}", weights, data);
  }
  return Shape{type == Type::kDense ? seeds.elements() : seeds.shape[0]};
}

}  // namespace circlet
