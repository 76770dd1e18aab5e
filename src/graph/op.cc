#include "graph/op.h"

#include <algorithm>

#include "base/error.h"

namespace circlet {
namespace {

bool IsZero(const Attribute& attribute) {
  const auto zero = [](auto value) { return value == 0; };
  return attribute.text.empty() &&
         std::all_of(attribute.ints.begin(), attribute.ints.end(), zero) &&
         std::all_of(attribute.floats.begin(), attribute.floats.end(), zero);
}

}  // namespace

Op::Op(const OpDefinition& definition, const void* op)
    : definition_(&definition), op_(definition.clone(op), definition.destroy) {}

Op::Op(const OpDefinition& definition, const Attributes& attributes, bool strict)
    : Op(definition, nullptr) {
  if (attributes.empty()) return;
  Attributes listed;
  FieldList field(attributes, listed);
  if (definition.fields != nullptr) definition.fields(op_.get(), field);
  for (const Attribute& attribute : attributes) {
    RequireSupported(!strict || IsZero(attribute) || FindAttribute(listed, attribute.name),
                     "option {} is not implemented", attribute.name);
  }
}

Attributes Op::attributes() const {
  Attributes listed;
  if (definition_->fields == nullptr) return listed;
  // Listing writes each field back, and other threads may be reading the original.
  const Op copy(*definition_, op_.get());
  const Attributes none;
  FieldList field(none, listed);
  definition_->fields(copy.op_.get(), field);
  return listed;
}

std::vector<int> Op::subgraphs() const {
  return definition_->subgraphs ? definition_->subgraphs(op_.get()) : std::vector<int>();
}

}  // namespace circlet
