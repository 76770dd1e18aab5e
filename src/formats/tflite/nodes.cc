#include "formats/tflite/nodes.h"

#include <algorithm>
#include <memory>

#include "formats/tflite/custom_options.h"
#include "formats/tflite/options.h"
#include "ops/registry.h"
#include "ops/unknown.h"
#include "schema/operators_generated.h"

namespace circlet::tflite {
namespace {

using schema::BuiltinOperator;

constexpr int kOperatorSlots = 14;
constexpr int kOperatorCodeSlots = 4;

// Codes past 126 do not fit the old field, and Circle's negative ones can be in that field alone.
BuiltinOperator CodeOf(const schema::OperatorCode& stored, bool circle) {
  const int32_t old_code = stored.deprecated_builtin_code();
  const int32_t code = stored.builtin_code();
  const int32_t lowest = std::min(old_code, code);
  return static_cast<BuiltinOperator>(circle && lowest < 0 ? lowest : std::max(old_code, code));
}

std::string NameOf(BuiltinOperator code) {
  const std::string name = schema::EnumNameBuiltinOperator(code);
  return name.empty() ? Format("BUILTIN_{}", static_cast<int32_t>(code)) : name;
}

Op MakeBuiltin(Source& source, const schema::Operator& stored, Node& node) {
  const std::string& name = node.code;
  node.stored_options = std::make_shared<const Attributes>(ReadBuiltinOptions(source, stored));
  const OpDefinition* definition = OpRegistry::Get().Find(name);
  if (definition == nullptr) {
    return UnknownOp{IsBuilt(name) ? "" : "it is not in this build's kernel list",
                     *node.stored_options};
  }
  return {*definition, *node.stored_options};
}

std::string RemedyForCustom(std::string_view code) {
  if (code.starts_with("Flex")) {
    return "this TensorFlow operator needs TensorFlow itself; convert the model again without "
           "SELECT_TF_OPS";
  }
  if (code == "edgetpu-custom-op") {
    return "it is code for an Edge TPU; use the model as it was before edgetpu_compiler";
  }
  return "it is a custom operator; register a kernel for it";
}

Op MakeCustom(Source& source, std::string_view code, Bytes options) {
  if (code == "LiteRtMaxUnpooling2D") code = "MaxUnpooling2D";
  const OpDefinition* definition = OpRegistry::Get().Find(code);
  const bool is_defined =
      definition != nullptr && definition->traits.custom && code != ApplicationOp::kName;
  const bool may_have_recipe = code.starts_with("Flex") || code.starts_with("odml.");
  if (!is_defined && !may_have_recipe) return UnknownOp{RemedyForCustom(code)};
  source.Charge(options.size());
  Attributes attributes = ReadCustomOptions(code, options);
  for (const Attribute& attribute : attributes) {
    source.Charge(attribute.text.size() + attribute.floats.size() + attribute.ints.size());
  }
  if (!is_defined) return UnknownOp{RemedyForCustom(code), std::move(attributes)};
  return {*definition, attributes, /*strict=*/false};
}

}  // namespace

void ReadNode(Source& source, const schema::Operator& stored, Subgraph& subgraph) {
  const auto* codes = source.model().operator_codes();
  Require(stored.opcode_index() < Count(codes), "operator code {} is out of range: there are {}",
          stored.opcode_index(), Count(codes));
  const schema::OperatorCode& code = *codes->Get(stored.opcode_index());
  const BuiltinOperator builtin = CodeOf(code, source.circle());

  Node& node = subgraph.AddNode(UnknownOp{}, source.List<TensorId>(stored.inputs()),
                                source.List<TensorId>(stored.outputs()));
  source.Charge(sizeof(Node) + node.name.size());
  node.intermediates = source.List<TensorId>(stored.intermediates());
  node.version = code.version();
  node.custom = builtin == BuiltinOperator::CUSTOM;
  node.code = node.custom ? source.Text(code.custom_code()) : NameOf(builtin);
  if (node.custom) {
    node.custom_options = source.Data(stored.custom_options(), stored.large_custom_options_offset(),
                                      stored.large_custom_options_size());
  }
  try {
    RequireSupported(
        !HasNewerFields(&stored, kOperatorSlots) && !HasNewerFields(&code, kOperatorCodeSlots),
        "it has a field from a newer version of the format");
    node.op = node.custom ? MakeCustom(source, node.code, node.custom_options)
                          : MakeBuiltin(source, stored, node);
  } catch (const Error& error) {
    node.op = UnknownOp{error.what()};
  }
  if (!node.custom && !node.op.Is<UnknownOp>()) node.code = {};
}

}  // namespace circlet::tflite
