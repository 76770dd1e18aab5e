#include "compiler/unsupported.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/built_parts.h"
#include "compiler/passes/integer_limits.h"
#include "compiler/passes/passes.h"
#include "ops/unknown.h"

namespace circlet {
namespace {

const OperatorTypes* RowFor(const Backend& backend, const Node& node) {
  const std::string_view name = node.op.name();
  for (const OperatorTypes& row : backend.Operators()) {
    if (row.op == name) return &row;
  }
  return nullptr;
}

std::string Explain(const Subgraph& subgraph, const Node& node,
                    std::span<Backend* const> backends) {
  if (const auto* unknown = node.op.As<UnknownOp>()) {
    if (!unknown->reason.empty() || !node.custom) return unknown->reason;
    return "no kernel is registered for this custom operator";
  }
  TypeSet types;
  bool listed = false;
  for (const Backend* backend : backends) {
    const OperatorTypes* row = RowFor(*backend, node);
    if (row != nullptr) types = {types, row->types};
    listed |= row != nullptr;
  }
  return listed ? Format("no kernel for {}, only for {}", MainType(subgraph, node), types) : "";
}

bool MayHaveRecipes(const Graph& graph, const std::vector<int>& subgraphs) {
  if constexpr (!IsBuilt(kRecipes)) return false;
  return std::ranges::any_of(subgraphs, [&](int index) {
    return std::ranges::any_of(graph.subgraphs[index].nodes, [](const Node& node) {
      return node.op.Is<UnknownOp>() && node.op.As<UnknownOp>()->options;
    });
  });
}

// The nodes are those of `graph`, whose indices the nodes of a recipe take over.
std::vector<UnsupportedNode> FindUnsupportedOnceExpanded(const Graph& graph,
                                                         std::span<Backend* const> backends) {
  std::map<std::pair<int, int>, const Node*> sources;
  for (int index = 0; index < std::ssize(graph.subgraphs); ++index) {
    for (const Node& node : graph.subgraphs[index].nodes) sources[{index, node.index}] = &node;
  }
  Graph expanded = graph;
  ExpandOperators(expanded);
  std::vector<UnsupportedNode> unsupported = FindUnsupported(expanded, backends);
  for (UnsupportedNode& found : unsupported)
    found.node = sources.at({found.subgraph, found.node->index});
  return unsupported;
}

}  // namespace

bool HasKernel(const Backend& backend, const Node& node, DataType type) {
  const OperatorTypes* row = RowFor(backend, node);
  return row != nullptr && row->types.Contains(type);
}

Support InTable(const Backend& backend, const Subgraph& subgraph, const Node& node) {
  const OperatorTypes* row = RowFor(backend, node);
  if (row == nullptr) return Support::No("no kernel for this operator");
  const DataType type = MainType(subgraph, node);
  return row->types.Contains(type) ? Support::Yes() : Support::No(Format("no kernel for {}", type));
}

std::vector<UnsupportedNode> FindUnsupported(const Graph& graph,
                                             std::span<Backend* const> backends) {
  std::vector<int> subgraphs = RunnableSubgraphs(graph);
  if (MayHaveRecipes(graph, subgraphs)) return FindUnsupportedOnceExpanded(graph, backends);
  std::sort(subgraphs.begin(), subgraphs.end());
  std::vector<UnsupportedNode> unsupported;
  for (const int index : subgraphs) {
    const Subgraph& subgraph = graph.subgraphs[index];
    for (const Node& node : subgraph.nodes) {
      const DataType type = MainType(subgraph, node);
      // See ComputeInFloat32.
      const bool widened = kHalfTypes.Contains(type) || IntegersMissFormula(subgraph, node);
      const auto runs_it = [&](const Backend* backend) {
        return HasKernel(*backend, node, type) ||
               (widened && HasKernel(*backend, node, DataType::kFloat32));
      };
      if (node.op.traits().control_flow || std::any_of(backends.begin(), backends.end(), runs_it))
        continue;
      const std::string name = node.name.empty() ? Format("node {}", node.index) : node.name;
      const std::string more = Explain(subgraph, node, backends);
      unsupported.push_back({index, &node,
                             Format("Unsupported operator: {} in {}{}", node.op_name(), name,
                                    more.empty() ? more : Format(" ({})", more))});
    }
  }
  return unsupported;
}

std::string Summarize(std::span<const UnsupportedNode> nodes, std::vector<int> subgraphs) {
  constexpr size_t kShown = 5;  // A model can have a thousand, and `inspect` lists them all.
  std::sort(subgraphs.begin(), subgraphs.end());
  std::set<std::string_view> operators;
  std::vector<std::string> messages;
  for (const UnsupportedNode& found : nodes) {
    if (!std::binary_search(subgraphs.begin(), subgraphs.end(), found.subgraph)) continue;
    const bool is_new = operators.insert(found.node->op_name()).second;
    if (is_new && messages.size() < kShown) messages.push_back(found.message);
  }
  if (operators.size() > messages.size()) {
    messages.push_back(Format("and {} more", operators.size() - messages.size()));
  }
  return Join(messages, "; ");
}

}  // namespace circlet
