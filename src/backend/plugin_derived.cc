#include "backend/plugin_derived.h"

#include "ops/fused_activation.h"

namespace circlet {
namespace {

std::optional<Attribute> Clamp(const BoundNode& node) {
  const Attributes attributes = node.op().attributes();
  const Attribute* fused = FindAttribute(attributes, "fused_activation_function");
  if (!fused || fused->ints.empty()) return std::nullopt;
  const auto activation = static_cast<Activation>(fused->ints[0]);
  RequireClamp(activation);
  const Range<float> real = FloatRange(activation);
  Attribute clamp = {.floats = {real.min, real.max}};
  if (kQuantizedTypes.Contains(node.Output().dtype) && node.Output().quantized()) {
    const Range<int32_t> steps = QuantizedRange(activation, node.Output());
    clamp.ints = {steps.min, steps.max};
  }
  return clamp;
}

}  // namespace

std::optional<Attribute> DeriveAttribute(const BoundNode& node, std::string_view name) {
  if (name == ".clamp") return Clamp(node);
  return std::nullopt;
}

}  // namespace circlet
