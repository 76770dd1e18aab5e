#include "compiler/passes/lift_variables.h"

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernel_list.h"
#include "ops/resource/variable.h"
#include "ops/tensor/reshape.h"

namespace circlet {
namespace {

struct Variable {
  std::optional<TensorType> type;
  bool is_read = false;
  bool liftable = true;
  int number = -1;  // Among those that are lifted.
  std::string name;
};

// A READ_VARIABLE or an ASSIGN_VARIABLE.
struct Access {
  TensorId handle;
  TensorId value;
  bool reads;
};

std::optional<Access> AccessOf(const Node& node) {
  if (node.op.Is<ReadVariable>() && node.inputs.size() == 1 && node.outputs.size() == 1)
    return Access{node.inputs[0], node.outputs[0], true};
  if (node.op.Is<AssignVariable>() && node.inputs.size() == 2 && node.inputs[1] != kAbsent &&
      node.outputs.empty()) {
    return Access{node.inputs[0], node.inputs[1], false};
  }
  return std::nullopt;
}

class Lifter {
 public:
  explicit Lifter(Graph& graph)
      : graph_(graph), handles_(graph.subgraphs.size()), uses_any_(graph.subgraphs.size()) {
    lifted_.uses.resize(graph.subgraphs.size());
  }

  LiftedVariables Run() {
    const std::vector<int> order = RunnableSubgraphs(graph_);
    for (const int index : order) {
      if (!IsBuilt(Reshape::kName) || !Survey(index)) return lifted_;
    }
    for (auto& [key, variable] : variables_) {
      if (!variable.liftable || !variable.is_read) continue;
      variable.number = static_cast<int>(lifted_.types.size());
      lifted_.types.push_back(*variable.type);
    }
    for (const int index : order) {
      if (uses_any_[index]) Rewrite(index);
    }
    return lifted_;
  }

 private:
  // False if a handle is computed or passed in, and so could name any variable.
  bool Survey(int index) {
    const Subgraph& subgraph = graph_.subgraphs[index];
    std::map<TensorId, Variable*>& handles = handles_[index];
    std::map<Variable*, TensorId> latest;  // Of those that the subgraph has used so far.
    for (const Node& node : subgraph.nodes) {
      if (const auto* handle = node.op.As<VarHandle>(); handle && node.outputs.size() == 1) {
        Variable& variable = variables_[{handle->container, handle->shared_name}];
        variable.name = handle->shared_name;
        handles[node.outputs[0]] = &variable;
      } else if (const std::optional<Access> access = AccessOf(node)) {
        if (!handles.contains(access->handle)) return false;
        Variable& variable = *handles[access->handle];
        const Tensor& value = subgraph.tensors[access->value];
        const auto [last, first] = latest.try_emplace(&variable, access->value);
        // A read becomes a view of the latest value.
        variable.liftable &=
            Fits(variable, value) &&
            (!access->reads || SameQuantization(subgraph.tensors[last->second].type, value.type));
        variable.is_read |= access->reads;
        last->second = access->value;
        uses_any_[index] = true;
      } else if (CallsAUser(node)) {
        // The callee would miss an assignment, or change a value that has been read.
        for (const auto& [variable, value] : std::exchange(latest, {})) variable->liftable = false;
        uses_any_[index] = true;
      }
    }
    return true;
  }

  bool CallsAUser(const Node& node) const {
    bool calls = false;
    for (const int callee : node.op.subgraphs()) calls |= uses_any_[callee];
    return calls;
  }

  static bool Fits(Variable& variable, const Tensor& value) {
    if (!variable.type) variable.type = value.type;
    // A declared scalar may be a tensor of unknown rank.
    return value.type.rank() > 0 && value.type.elements() > 0 && !value.has_dynamic_shape() &&
           kPlainTypes.Contains(value.type.dtype) && value.type.dtype == variable.type->dtype &&
           value.type.shape == variable.type->shape;
  }

  void Rewrite(int index) {
    Rewriter rewriter(graph_, index);
    std::map<int, VariableUse> uses;
    std::set<TensorId> needed(rewriter.subgraph().outputs.begin(),
                              rewriter.subgraph().outputs.end());
    for (Node& node : rewriter.TakeNodes()) {
      const std::optional<Access> access = AccessOf(node);
      const Variable* variable = access ? handles_[index][access->handle] : nullptr;
      if (variable == nullptr || variable->number < 0) {
        needed.insert(node.inputs.begin(), node.inputs.end());
        rewriter.Keep(std::move(node));
        continue;
      }
      const Tensor value = {variable->name, rewriter.TypeOf(access->value)};
      const TensorId shape = rewriter.Ints(value.type.shape.ToVector());
      const auto [entry, first] = uses.try_emplace(variable->number);
      VariableUse& use = entry->second;
      if (first) use = {variable->number, rewriter.subgraph().AddTensor(value)};
      if (first && access->reads) {
        use.unassigned_error =
            Format("{}: variable '{}' is read before it is assigned", node, variable->name);
      }
      if (access->reads) {
        const TensorId latest = use.after != kAbsent ? use.after : use.before;
        rewriter.Write(node, Reshape{}, {latest, shape}, access->value);
      } else {
        use.after = rewriter.Emit(node, Reshape{}, {access->value, shape}, value);
      }
    }
    std::erase_if(rewriter.subgraph().nodes, [&](const Node& node) {
      return node.op.Is<VarHandle>() && node.outputs.size() == 1 &&
             !needed.contains(node.outputs[0]);
    });
    for (auto& [number, use] : uses) lifted_.uses[index].push_back(std::move(use));
  }

  Graph& graph_;
  std::map<std::pair<std::string, std::string>, Variable> variables_;
  std::vector<std::map<TensorId, Variable*>> handles_;  // These two are by subgraph.
  std::vector<bool> uses_any_;                          // Itself or through a call.
  LiftedVariables lifted_;
};

}  // namespace

LiftedVariables LiftVariables(Graph& graph) {
  if (IsBuilt(VarHandle::kName)) return Lifter(graph).Run();
  return {.uses = std::vector<std::vector<VariableUse>>(graph.subgraphs.size())};
}

}  // namespace circlet
