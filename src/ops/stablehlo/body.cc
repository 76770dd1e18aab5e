#include "ops/stablehlo/body.h"

#include <algorithm>

namespace circlet {
namespace {

struct KnownBody {
  std::string_view op;
  Combiner combiner;
  bool needs_bool = false;
};

constexpr KnownBody kKnownBodies[] = {
    {"ADD", Combiner::kAdd},
    {"STABLEHLO_ADD", Combiner::kAdd},
    {"MUL", Combiner::kMultiply},
    {"STABLEHLO_MULTIPLY", Combiner::kMultiply},
    {"MINIMUM", Combiner::kMinimum},
    {"STABLEHLO_MINIMUM", Combiner::kMinimum},
    {"MAXIMUM", Combiner::kMaximum},
    {"STABLEHLO_MAXIMUM", Combiner::kMaximum},
    {"LOGICAL_AND", Combiner::kMinimum, true},
    {"STABLEHLO_AND", Combiner::kMinimum, true},
    {"LOGICAL_OR", Combiner::kMaximum, true},
    {"STABLEHLO_OR", Combiner::kMaximum, true},
};

bool HasActivation(const Op& op) {
  const Attributes attributes = op.attributes();
  const Attribute* activation = FindAttribute(attributes, "fused_activation_function");
  return activation != nullptr && !activation->ints.empty() && activation->ints[0] != 0;
}

bool IsOneOperator(const Subgraph& body) {
  if (body.nodes.size() != 1) return false;
  const Node& only = body.nodes[0];
  return !only.custom && only.outputs == body.outputs && !HasActivation(only.op) &&
         std::is_permutation(only.inputs.begin(), only.inputs.end(), body.inputs.begin(),
                             body.inputs.end());
}

}  // namespace

Combiner CombinerOfBody(const BoundNode& node, int subgraph) {
  const Subgraph& body = node.graph().subgraphs[subgraph];
  Require(body.inputs.size() == 2 && body.outputs.size() == 1,
          "the body, subgraph {}, does not take two values and give one", subgraph);
  if (body.outputs[0] == body.inputs[1]) return Combiner::kReplace;
  RequireSupported(IsOneOperator(body),
                   "the body, subgraph {}, is more than one operator on its two inputs", subgraph);
  const std::string_view op = body.nodes[0].op_name();
  const DataType type = node.Output().dtype;
  for (const KnownBody& known : kKnownBodies) {
    if (known.op == op && (!known.needs_bool || type == DataType::kBool)) return known.combiner;
  }
  Fail(ErrorCode::kUnsupported, "a body of {} on {} is not implemented", op, type);
}

}  // namespace circlet
