#include "ops/transformer/raised.h"

namespace circlet {

void Norm::Fields(FieldList& field) {
  field("centered", centered);
  field("epsilon", epsilon);
  field("gamma", gamma);
  field("beta", beta);
}

void MaskedAttention::Fields(FieldList& field) {
  field("queries", queries);
  field("keys", keys);
  field("depth", depth);
  field("value_depth", value_depth);
  field("scale", scale);
  const std::pair<std::string, Matrices&> all[] = {
      {"query", query}, {"key", key}, {"value", value}, {"mask", mask}, {"output", output}};
  for (const auto& [name, matrices] : all) {
    field(name + "_starts", matrices.starts);
    field(name + "_row_stride", matrices.row_stride);
    field(name + "_col_stride", matrices.col_stride);
  }
}

}  // namespace circlet
