#include "ops/transformer/transformer.h"

#include <cmath>

#include "base/checked.h"

namespace circlet {
namespace {

constexpr DataType kFloat = DataType::kFloat32;

}  // namespace

Shapes Rotary::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  const Operand& input = node.Input(0, kFloat);
  const Operand& cosines = node.Input(1, kFloat, 2);
  const Operand& sines = node.Input(2, kFloat, 2);
  Require(input.rank() >= 3 && cosines.shape == sines.shape &&
              cosines.shape[0] == input.shape[input.rank() - 3] &&
              2 * cosines.shape[1] <= input.shape.back(),
          "cosines {} and sines {} do not match input {}", cosines, sines, input);
  node.Output(0, kFloat);
  return input.shape;
}

Shapes GatedProduct::Infer(const BoundNode& node) const {
  node.RequireCounts(2, 2);
  const Operand& gate = node.Input(0, kFloat);
  const Operand& up = node.Input(1, kFloat);
  Require(gate.shape == up.shape, "inputs {} and {} differ in shape", gate, up);
  node.Output(0, kFloat);
  return gate.shape;
}

Shape CachedAttention::CacheShape(int64_t capacity, int64_t key_heads, int64_t depth) {
  return {CeilDiv(capacity, kPage), key_heads, 2, kPage * depth};
}

void CachedAttention::RequireRoom(int64_t position, int64_t count, int64_t pages) {
  RequireValue(position >= 0 && position + count <= pages * kPage,
               "{} positions from {} on do not fit a cache of {}", count, position, pages * kPage);
}

void CachedAttention::Fields(FieldList& field) {
  field("scale", scale);
  field("window", window);
  field("logit_cap", logit_cap);
}

Shapes CachedAttention::Infer(const BoundNode& node) const {
  node.RequireCounts(kInputCount, kInputCount, 2);
  const Operand& queries = node.Input(kQueries, kFloat, 3);
  const Operand& keys = node.Input(kKeys, kFloat, 3);
  const Operand& values = node.Input(kValues, kFloat, 3);
  const Operand& position = node.Input(kPosition, DataType::kInt32);
  const Operand& cache = node.Input(kCache, DataType::kFloat16, 4);
  const auto [count, key_heads, depth] = keys.Dims<3>();
  Require(keys.shape == values.shape && queries.shape[0] <= count && key_heads > 0 &&
              queries.shape[1] % key_heads == 0 && queries.shape[2] == depth,
          "queries {} do not match keys {} and values {}", queries, keys, values);
  Require(cache.shape == CacheShape(cache.shape[0] * kPage, key_heads, depth),
          "cache {} does not match keys {}", cache, keys);
  Require(position.elements() == 1, "position {} is not one value", position);
  Require(window >= 0 && logit_cap >= 0 && std::isfinite(logit_cap) && std::isfinite(scale),
          "window {}, logit_cap {} or scale {} is out of range", window, logit_cap, scale);
  node.Output(0, kFloat);
  node.Output(1, DataType::kFloat16);
  return std::vector<Shape>{queries.shape, cache.shape};
}

}  // namespace circlet
