#include <algorithm>
#include <map>

#include "base/mapped_file.h"
#include "base/work_meter.h"
#include "compiler/evaluator.h"
#include "compiler/operands.h"
#include "compiler/passes/passes.h"

namespace circlet {
namespace {

// A folded result may be this large, or as large as its inputs decoded from 4 bits to 32.
constexpr size_t kFoldedBytes = size_t{16} << 20;
constexpr size_t kFoldedGrowth = 8;

class Folder {
 public:
  Folder(Graph& graph, int subgraph, std::span<const TensorId> results, Evaluator& evaluator)
      : graph_(graph),
        index_(subgraph),
        subgraph_(graph.subgraphs[subgraph]),
        operands_(DeclaredOperands(subgraph_, results)),
        evaluator_(evaluator) {}

  void Run() {
    std::erase_if(subgraph_.nodes, [&](const Node& node) { return Fold(node); });
    for (auto& [id, bytes] : values_) {
      subgraph_.tensors[id].type.shape = operands_[id].shape;
      subgraph_.tensors[id].shape_signature.clear();
      subgraph_.tensors[id].data = graph_.Keep(std::move(bytes));
    }
  }

 private:
  bool Fold(const Node& node) {
    CountNode();
    const BoundNode bound(graph_, index_, node, operands_.data());
    if (node.op.traits().stateful || !HasOnlyConstantInputs(bound) || !Infer(bound)) return false;
    std::vector<AlignedBytes> values;
    if (!evaluator_.Evaluate(bound, values)) return false;
    for (size_t i = 0; i < values.size(); ++i) {
      operands_[node.outputs[i]].data = values[i].span();
      values_[node.outputs[i]] = std::move(values[i]);
    }
    for (const TensorId id : node.inputs) {
      if (id == kAbsent || --operands_[id].readers > 0) continue;
      for (const auto& file : graph_.mapped_files) file->Release(operands_[id].data);
      values_.erase(id);
    }
    return true;
  }

  // A faulty node is left for planning to report, since it may be in a branch that never runs.
  bool Infer(const BoundNode& node) {
    try {
      const Shapes shapes = node.op().Infer(node);
      if (shapes.at_run_time()) return false;
      SetOutputShapes(node.node(), shapes, operands_);
    } catch (const Error&) {
      return false;
    }
    size_t input_bytes = 0;
    for (const TensorId id : node.node().inputs)
      input_bytes += id == kAbsent ? 0 : operands_[id].bytes();
    return OutputBytes(node) <= std::max(kFoldedBytes, kFoldedGrowth * input_bytes);
  }

  Graph& graph_;
  int index_;
  Subgraph& subgraph_;
  std::vector<Operand> operands_;
  Evaluator& evaluator_;
  std::map<TensorId, AlignedBytes> values_;  // Those that something still reads.
};

}  // namespace

void FoldConstants(Graph& graph, int subgraph, std::span<const TensorId> results,
                   Evaluator& evaluator) {
  Folder(graph, subgraph, results, evaluator).Run();
}

}  // namespace circlet
