#include <algorithm>
#include <map>
#include <utility>

#include "compiler/loops.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "ops/control/control_flow.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"

namespace circlet {
namespace {

// A product for all turns at once is worth no more memory than this, by the declared shapes.
constexpr size_t kMostHoistedBytes = size_t{64} << 20;

// Tells the loops whose subgraphs nothing else runs, and may therefore be changed.
class LoopOwners {
 public:
  explicit LoopOwners(const Graph& graph) : graph_(graph), uses_(graph.subgraphs.size()) {
    ++uses_[0];
    for (const SignatureDef& signature : graph.signatures) ++uses_[signature.subgraph];
    for (const Subgraph& subgraph : graph.subgraphs) {
      for (const Node& node : subgraph.nodes) {
        for (const int callee : node.op.subgraphs()) ++uses_[callee];
      }
    }
  }

  std::optional<LoopFacts> FactsOf(const Node& node) const {
    const While* loop = node.op.As<While>();
    if (!loop || uses_[loop->body_subgraph] != 1 || uses_[loop->condition_subgraph] != 1) return {};
    LoopFacts facts = AnalyzeLoop(graph_, node);
    return facts.regular ? std::optional(std::move(facts)) : std::nullopt;
  }

 private:
  const Graph& graph_;
  std::vector<int> uses_;
};

bool IsAlike(const Tensor& a, const Tensor& b) {
  return a.type.dtype == b.type.dtype && SameQuantization(a.type, b.type) && !a.is_variable;
}

void SinkConstants(const Subgraph& outer, const Node& loop, const LoopFacts& facts,
                   Subgraph& inner) {
  std::map<TensorId, TensorId> constants;
  for (size_t i = 0; i < loop.inputs.size(); ++i) {
    const Tensor& given = outer.tensors[loop.inputs[i]];
    if (facts.invariant[i] && given.constant() && IsAlike(inner.tensors[inner.inputs[i]], given))
      constants[inner.inputs[i]] = inner.AddTensor(given);
  }
  for (Node& node : inner.nodes) {
    for (TensorId& id : node.inputs) id = constants.contains(id) ? constants[id] : id;
  }
}

// Moves work from one loop's body to just before the loop, which carries the results unchanged.
class Hoister {
 public:
  Hoister(Rewriter& outer, Node& loop, LoopFacts facts)
      : outer_(outer),
        loop_(loop),
        facts_(std::move(facts)),
        body_(outer.graph(), loop.op.As<While>()->body_subgraph) {
    for (size_t i = 0; i < loop.inputs.size(); ++i) {
      const TensorId inner = body_.subgraph().inputs[i];
      if (facts_.invariant[i] && IsAlike(outer.tensor(loop.inputs[i]), body_.tensor(inner)))
        outside_[inner] = loop.inputs[i];
    }
  }

  void Run() {
    std::vector<TensorId> hoisted;
    for (Node& node : body_.TakeNodes()) {
      if (IsInvariant(node)) {
        hoisted.push_back(node.outputs[0]);
        outside_[node.outputs[0]] = Hoist(node, node.op, body_.tensor(node.outputs[0]));
      } else if (!HoistProductOfRows(node)) {
        body_.Keep(std::move(node));
      }
    }
    std::vector<bool> read(body_.subgraph().tensors.size());
    for (const TensorId id : body_.subgraph().outputs) read[id] = true;
    for (const Node& node : body_.subgraph().nodes) {
      for (const TensorId id : node.inputs) {
        if (id != kAbsent) read[id] = true;
      }
    }
    for (const TensorId id : hoisted) {
      if (read[id]) Carry(outside_[id], id);
    }
  }

 private:
  bool IsConstant(TensorId id) const { return id == kAbsent || body_.tensor(id).constant(); }

  // The loop may run no turn, so only what cannot fail by its values: a node that reads floats.
  bool IsInvariant(const Node& node) const {
    const auto is_ready = [&](TensorId id) {
      return IsConstant(id) ||
             (outside_.contains(id) && body_.tensor(id).type.dtype == DataType::kFloat32);
    };
    const auto is_constant = [&](TensorId id) { return IsConstant(id); };
    const OpTraits& traits = node.op.traits();
    return !traits.stateful && !traits.shape_only && !node.custom && node.outputs.size() == 1 &&
           node.intermediates.empty() &&
           std::all_of(node.inputs.begin(), node.inputs.end(), is_ready) &&
           !std::all_of(node.inputs.begin(), node.inputs.end(), is_constant);
  }

  // Whether the index counts up to a limit, and so visits much of `rows` unless that is computed.
  bool Sweeps(TensorId index, int64_t rows) const {
    const std::vector<TensorId>& inputs = body_.subgraph().inputs;
    const size_t position = std::find(inputs.begin(), inputs.end(), index) - inputs.begin();
    if (position >= facts_.counts.size() || !facts_.counts[position] || facts_.bounds.empty() ||
        body_.Dims(index).rank() != 0) {
      return false;
    }
    return std::all_of(facts_.bounds.begin(), facts_.bounds.end(), [&](const LoopBound& bound) {
      const auto start = ConstantInts(outer_.subgraph(), loop_.inputs[bound.counter]);
      return start && start->size() == 1 &&
             (bound.limit != LoopBound::kConstant || 2 * (bound.constant - start->front()) >= rows);
    });
  }

  // FULLY_CONNECTED(sequence[i]) becomes FULLY_CONNECTED(sequence)[i]: one matrix product, which
  // reads the weights once, in place of a matrix-vector product for each turn.
  bool HoistProductOfRows(const Node& node) {
    const FullyConnected* product = node.op.As<FullyConnected>();
    if (product == nullptr || product->weights_format != FullyConnected::Format::kDefault ||
        node.inputs.size() < 2 || node.inputs[1] == kAbsent || node.outputs.size() != 1 ||
        !std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](TensorId id) { return IsConstant(id); })) {
      return false;
    }
    const auto row = body_.Producer<Gather>(node.inputs[0], 2);
    if (!row || row->op.As<Gather>()->axis != 0 || row->op.As<Gather>()->batch_dims != 0 ||
        !outside_.contains(row->inputs[0])) {
      return false;
    }
    const Shape rows = body_.Dims(row->inputs[0]);
    Tensor all = body_.tensor(node.outputs[0]);
    if (rows.rank() < 2 || (rows.rank() != 3 && !product->keep_num_dims) ||
        all.type.rank() + 1 != rows.rank() || rows.back() != body_.Dims(node.inputs[1]).back() ||
        !IsAlike(body_.tensor(row->inputs[0]), body_.tensor(node.inputs[0])) ||
        !Sweeps(row->inputs[1], rows[0]) || all.type.bytes() == 0 ||
        static_cast<size_t>(rows[0]) > kMostHoistedBytes / all.type.bytes()) {
      return false;
    }
    all.type.shape = all.type.shape.Inserting(0, rows[0]);
    all.shape_signature.clear();
    FullyConnected over_rows = *product;
    over_rows.keep_num_dims = true;
    Node whole = node;
    whole.inputs[0] = row->inputs[0];
    const TensorId inner = body_.subgraph().AddTensor(all);
    Carry(Hoist(whole, over_rows, all), inner);
    body_.Write(*row, Gather{}, {inner, row->inputs[1]}, node.outputs[0]);
    return true;
  }

  TensorId Hoist(Node node, const Op& op, const Tensor& output) {
    for (TensorId& id : node.inputs) {
      if (id == kAbsent) continue;
      id = IsConstant(id) ? outer_.subgraph().AddTensor(body_.tensor(id)) : outside_.at(id);
    }
    node.index = loop_.index;
    return outer_.Emit(node, op, node.inputs, output);
  }

  void Carry(TensorId outer, TensorId inner) {
    const Tensor tensor = body_.tensor(inner);
    Subgraph& condition = outer_.graph().subgraphs[loop_.op.As<While>()->condition_subgraph];
    condition.inputs.push_back(condition.AddTensor(tensor));
    body_.subgraph().inputs.push_back(inner);
    body_.subgraph().outputs.push_back(inner);
    loop_.inputs.push_back(outer);
    loop_.outputs.push_back(outer_.subgraph().AddTensor(tensor));
  }

  Rewriter& outer_;
  Node& loop_;
  LoopFacts facts_;
  Rewriter body_;
  std::map<TensorId, TensorId> outside_;  // The body's invariant tensors, in the outer subgraph.
};

}  // namespace

void SinkConstantsIntoLoops(Graph& graph) {
  const LoopOwners owners(graph);
  const std::vector<int> order = RunnableSubgraphs(graph);
  for (auto index = order.rbegin(); index != order.rend(); ++index) {
    const Subgraph& outer = graph.subgraphs[*index];
    for (const Node& node : outer.nodes) {
      const std::optional<LoopFacts> facts = owners.FactsOf(node);
      if (!facts) continue;
      for (const int inner : node.op.subgraphs())
        SinkConstants(outer, node, *facts, graph.subgraphs[inner]);
    }
  }
}

void HoistFromLoops(Graph& graph) {
  const LoopOwners owners(graph);
  for (const int index : RunnableSubgraphs(graph)) {
    Rewriter outer(graph, index);
    for (Node& node : outer.TakeNodes()) {
      if (auto facts = owners.FactsOf(node)) Hoister(outer, node, std::move(*facts)).Run();
      outer.Keep(std::move(node));
    }
  }
}

}  // namespace circlet
