#include "train/flatten.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "backends/ref/ref_backend.h"
#include "circlet/options.h"
#include "compiler/evaluator.h"
#include "compiler/operands.h"
#include "compiler/passes/passes.h"
#include "ops/control/control_flow.h"
#include "train/decompose.h"
#include "transform/weighted.h"

namespace circlet::train {
namespace {

constexpr size_t kMostNodes = 200'000;
constexpr size_t kMostFoldedBytes = 1 << 20;

using Ids = std::vector<TensorId>;

class Flattener : public SubgraphBuilder {
 public:
  Flattener(const Graph& model, FlatModel& flat)
      : SubgraphBuilder(flat.graph), model_(model), origins_(flat.origins) {}

  Ids Inline(int index, const Ids& arguments) {
    const Subgraph& callee = model_.subgraphs[index];
    Require(arguments.size() == callee.inputs.size(), "it passes {} inputs to a subgraph with {}",
            arguments.size(), callee.inputs.size());
    Ids map(callee.tensors.size(), kAbsent);
    for (size_t i = 0; i < arguments.size(); ++i) map[callee.inputs[i]] = arguments[i];
    const auto mapped = [&](Ids ids) {
      for (TensorId& id : ids) {
        if (id != kAbsent) id = map[id] != kAbsent ? map[id] : Copy({index, id});
      }
      return ids;
    };
    for (const Node& node : callee.nodes) {
      RequireSupported(++visited_ < kMostNodes, "unrolled, the model has over {} nodes",
                       kMostNodes);
      const size_t first = subgraph().nodes.size();
      Node copy = node;
      copy.inputs = mapped(node.inputs);
      copy.intermediates = mapped(node.intermediates);
      try {
        const Ids outputs = node.op.traits().control_flow ? Follow(copy) : Emit(callee, copy);
        Require(outputs.size() == node.outputs.size(), "its subgraph has {} outputs; expected {}",
                outputs.size(), node.outputs.size());
        for (size_t i = 0; i < outputs.size(); ++i) map[node.outputs[i]] = outputs[i];
      } catch (const Error&) {
        RethrowAt(ToString(node));
      }
      for (size_t i = first; i < subgraph().nodes.size(); ++i) {
        subgraph().nodes[i].index = node.index;
        subgraph().nodes[i].name = node.name;
      }
    }
    return mapped(callee.outputs);
  }

 private:
  // A tensor that no node writes. Each turn of a loop reads the same one.
  TensorId Copy(TensorRef source) {
    const auto [entry, is_new] = copies_.try_emplace(source);
    if (!is_new) return entry->second;
    entry->second = subgraph().AddTensor(model_.subgraphs[source.subgraph].tensors[source.tensor]);
    if (tensor(entry->second).constant()) origins_[entry->second] = source;
    return entry->second;
  }

  bool IsTrue(const Ids& condition) const {
    RequireSupported(!condition.empty() && condition[0] != kAbsent &&
                         tensor(condition[0]).constant() && tensor(condition[0]).data.size() == 1,
                     "training needs its condition to follow from the inputs' shapes alone");
    return tensor(condition[0]).data[0] != std::byte{0};
  }

  Ids Follow(const Node& node) {
    if (const auto* loop = node.op.As<While>()) {
      Ids values = node.inputs;
      while (IsTrue(Inline(loop->condition_subgraph, values))) {
        RequireSupported(++visited_ < kMostNodes, "it turns too often to be unrolled");
        values = Inline(loop->body_subgraph, values);
      }
      return values;
    }
    if (const auto* branch = node.op.As<If>()) {
      const int taken = IsTrue(node.inputs) ? branch->then_subgraph : branch->else_subgraph;
      return Inline(taken, {node.inputs.begin() + 1, node.inputs.end()});
    }
    RequireSupported(node.op.Is<Call>() || node.op.Is<Composite>(),
                     "a model with this operator cannot be trained; if it has a training "
                     "signature, run that");
    return Inline(node.op.subgraphs()[0], node.inputs);
  }

  Ids Emit(const Subgraph& source, Node node) {
    for (TensorId& id : node.outputs) {
      id = subgraph().AddTensor({source.tensors[id].name, source.tensors[id].type});
    }
    RequireSupported(node.op.subgraphs().empty() && InferShapes(node),
                     "training needs its shapes to follow from the inputs' shapes alone");
    const NodeView view(*this, node);
    if (Fold(view)) return node.outputs;
    const Vars results = Decompose(view);
    if (results.empty()) return subgraph().nodes.emplace_back(std::move(node)).outputs;
    Ids outputs;
    for (const Var result : results) outputs.push_back(result.id);
    return outputs;
  }

  // Arithmetic on shapes and counters. What is made from weights is left, as they may be trained.
  bool Fold(const NodeView& view) {
    const BoundNode& node = view.bound();
    const OpTraits& traits = node.op().traits();
    if (traits.stateful || OutputBytes(node) > kMostFoldedBytes) return false;
    if (!traits.shape_only) {
      const auto may_be_weights = [&](TensorId id) {
        return origins_.contains(id) && IsFloatConstant(tensor(id)) && Dims(id).elements() > 1;
      };
      const auto is_stored = [&](TensorId id) { return id != kAbsent && TypeOf(id).quantized(); };
      if (!HasOnlyConstantInputs(node) || std::ranges::any_of(view.node().inputs, may_be_weights) ||
          std::ranges::any_of(view.node().inputs, is_stored)) {
        return false;
      }
    }
    std::vector<AlignedBytes> values;
    if (!Evaluator(*reference_, *context_).Evaluate(node, values)) return false;
    for (size_t i = 0; i < values.size(); ++i) {
      tensor(view.node().outputs[i]).data = graph().Keep(std::move(values[i]));
    }
    return true;
  }

  const Graph& model_;
  std::map<TensorId, TensorRef>& origins_;
  std::map<TensorRef, TensorId> copies_;
  size_t visited_ = 0;
  const CompileOptions options_;
  const std::unique_ptr<Backend> reference_ = ref::MakeBackend();
  const std::unique_ptr<BackendContext> context_ = reference_->CreateContext(options_);
};

}  // namespace

FlatModel Flatten(const Graph& model, const std::vector<Shape>& inputs,
                  const std::vector<int>& outputs) {
  FlatModel flat;
  flat.graph.mapped_files = model.mapped_files;
  flat.graph.storage = model.storage;
  Flattener flattener(model, flat);
  const Subgraph& main = model.subgraphs[0];
  Ids arguments;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = main.tensors[main.inputs[i]];
    arguments.push_back(
        flattener.Input(input.name, {input.type.dtype, inputs[i], input.type.quantization}));
  }
  const Ids results = flattener.Inline(0, arguments);
  for (const int output : outputs) flattener.Output(results[output]);
  RemoveDeadNodes(flattener.subgraph(), flattener.subgraph().outputs);
  return flat;
}

}  // namespace circlet::train
