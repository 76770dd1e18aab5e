#include "compiler/passes/expansion.h"

#include <algorithm>
#include <utility>

#include "compiler/built_parts.h"
#include "compiler/passes/passes.h"
#include "ops/registry.h"
#include "ops/unknown.h"

namespace circlet {
namespace {

Op MakeOp(std::string_view name, const Attributes& options) {
  const OpDefinition* definition = OpRegistry::Get().Find(name);
  RequireSupported(definition != nullptr, "it needs {}, which is not in this build's kernel list",
                   name);
  return {*definition, options};
}

// Appends the nodes that stand for `node`, or else leaves the subgraph's nodes as they were.
bool TryExpanding(Graph& graph, int subgraph, Node& node) {
  const auto* unknown = node.op.As<UnknownOp>();
  if (unknown == nullptr || !unknown->options) return false;
  const size_t first = graph.subgraphs[subgraph].nodes.size();
  Expansion expansion(graph, subgraph, node, *unknown->options);
  node.op = UnknownOp{unknown->reason};  // So that it is not tried again.
  bool expanded = false;
  try {
    if (ExpandFlex(expansion) || ExpandStablehlo(expansion) || ExpandAttention(expansion)) {
      // An operator without options objects to each one that is set.
      const Op strict(kDefinitionOf<UnknownOp>, expansion.TakeAll());
      expanded = true;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported && error.code() != ErrorCode::kInvalidModel) throw;
    node.op = UnknownOp{error.what()};
  }
  std::vector<Node>& nodes = graph.subgraphs[subgraph].nodes;
  if (!expanded) nodes.erase(nodes.begin() + static_cast<ptrdiff_t>(first), nodes.end());
  for (size_t i = first; i < nodes.size(); ++i) {
    nodes[i].index = node.index;
    nodes[i].name = node.name;
  }
  return expanded;
}

}  // namespace

Expansion::Expansion(Graph& graph, int subgraph, const Node& node, Attributes options)
    : SubgraphBuilder(graph, subgraph), node_(node), options_(std::move(options)) {}

TensorId Expansion::In(int index) const {
  Require(index < std::ssize(node_.inputs) && node_.inputs[index] != kAbsent, "input {} is missing",
          index);
  return node_.inputs[index];
}

TensorId Expansion::Out() const {
  Require(node_.outputs.size() == 1, "has {} outputs; expected 1", node_.outputs.size());
  return node_.outputs[0];
}

Attribute Expansion::Take(std::string_view name) {
  const auto found = std::ranges::find(options_, name, &Attribute::name);
  if (found == options_.end()) return {std::string(name)};
  Attribute taken = std::move(*found);
  options_.erase(found);
  return taken;
}

Attributes Expansion::TakeAll() { return std::exchange(options_, {}); }

void Expansion::Ignore(bool (*has_no_effect)(std::string_view name)) {
  std::erase_if(options_, [&](const Attribute& option) { return has_no_effect(option.name); });
}

int64_t Expansion::TakeInt(std::string_view name, int64_t otherwise) {
  return TakeInts(name, 1, otherwise)[0];
}

float Expansion::TakeFloat(std::string_view name, float otherwise) {
  const Attribute option = Take(name);
  if (!option.floats.empty()) return option.floats[0];
  return option.ints.empty() ? otherwise : static_cast<float>(option.ints[0]);
}

std::string Expansion::TakeText(std::string_view name) { return Take(name).text; }

std::vector<int64_t> Expansion::TakeInts(std::string_view name, size_t count, int64_t otherwise) {
  std::vector<int64_t> values = Take(name).ints;
  if (values.empty()) values.assign(count, otherwise);
  Require(values.size() == count, "option {} has {} values; expected {}", name, values.size(),
          count);
  return values;
}

int64_t Expansion::ConstantIn(int index) const {
  const Tensor& input = tensor(In(index));
  RequireSupported(
      input.constant() && input.type.elements() == 1 && kIndexTypes.Contains(input.type.dtype),
      "input {} is not one constant integer", index);
  return IntegerAt(input.data.data(), input.type.dtype, 0);
}

std::vector<TensorId> Expansion::ApplyMany(std::string_view op, std::vector<TensorId> inputs,
                                           const Attributes& options,
                                           const std::vector<TensorType>& types) {
  const Node& added = AddUnchecked(MakeOp(op, options), std::move(inputs), types);
  try {
    InferShapes(added);
  } catch (const Error&) {
    return added.outputs;  // Declared shapes may be placeholders. Planning checks the real ones.
  }
  return added.outputs;
}

TensorId Expansion::Apply(std::string_view op, std::vector<TensorId> inputs,
                          const Attributes& options, std::optional<DataType> type) {
  const int main = std::max(MakeOp(op, {}).traits().typed_input, 0);
  const TensorType output = {type.value_or(TypeOf(inputs[main]).dtype)};
  return ApplyMany(op, std::move(inputs), options, {output})[0];
}

void Expansion::Finish(std::string_view op, std::vector<TensorId> inputs,
                       const Attributes& options) {
  subgraph().AddNode(MakeOp(op, options), std::move(inputs), node_.outputs);
}

void Expansion::FinishWith(TensorId result) {
  Node& last = subgraph().nodes.back();
  Require(last.outputs == std::vector{result}, "its recipe does not end with its result");
  last.outputs = {Out()};
}

TensorId Expansion::Transposed(TensorId x, const std::vector<int64_t>& permutation) {
  return Apply("TRANSPOSE", {x, Ints(permutation)});
}

TensorId Expansion::SizeOf(TensorId x, int axis) {
  return Apply("GATHER", {Apply("SHAPE", {x}, {}, DataType::kInt32), Ints({axis})});
}

TensorId Expansion::Reshaped(TensorId x, std::vector<TensorId> sizes) {
  return Apply("RESHAPE", {x, Apply("CONCATENATION", std::move(sizes))});
}

TensorId Expansion::ScalarLike(TensorId x, float value) {
  const DataType type = TypeOf(x).dtype;
  return type == DataType::kFloat32 ? Float(value) : Apply("CAST", {Float(value)}, {}, type);
}

bool Expand(std::string_view op, std::span<const Twin> twins, std::span<const Recipe> recipes,
            Expansion& expansion) {
  if (const auto twin = std::ranges::find(twins, op, &Twin::first); twin != twins.end()) {
    expansion.Finish(twin->second, expansion.node().inputs, expansion.TakeAll());
    return true;
  }
  const auto recipe = std::ranges::find(recipes, op, &Recipe::op);
  if (recipe != recipes.end()) recipe->expand(expansion);
  return recipe != recipes.end();
}

bool ExpandOperators(Graph& graph) {
  if constexpr (!IsBuilt(kRecipes)) return false;
  bool any = false;
  for (const int index : RunnableSubgraphs(graph)) {
    for (Node& node : std::exchange(graph.subgraphs[index].nodes, {})) {
      const bool expanded = TryExpanding(graph, index, node);
      if (!expanded) graph.subgraphs[index].nodes.push_back(std::move(node));
      any |= expanded;
    }
  }
  return any;
}

}  // namespace circlet
