#include <algorithm>
#include <map>
#include <utility>

#include "compiler/passes/layout/moves.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"

namespace circlet {
namespace {

class Merger {
 public:
  Merger(Graph& graph, int subgraph) : rewriter_(graph, subgraph) {}

  void Run() {
    for (Node& node : rewriter_.TakeNodes()) {
      for (TensorId& id : node.inputs) id = same_as_.contains(id) ? same_as_[id] : id;
      const Subgraph& subgraph = rewriter_.subgraph();
      const AxisOrder order = OrderOfTranspose(subgraph, node);
      const bool follows_one =
          (!order.empty() || IsUnitReshape(subgraph, node)) && transposed_.contains(node.inputs[0]);
      if (order.empty() && follows_one) {
        transposed_[node.outputs[0]] = transposed_[node.inputs[0]];
        transposed_[node.outputs[0]].reshaped = true;
      } else if (follows_one) {
        Merge(node, Transposed(transposed_[node.inputs[0]]), order);
        continue;
      } else if (!order.empty()) {
        transposed_[node.outputs[0]] = {node.inputs[0], order};
      }
      rewriter_.Keep(std::move(node));
    }
  }

 private:
  struct Transposed {
    TensorId source = kAbsent;
    AxisOrder order;
    bool reshaped = false;  // Since then.
  };

  void Merge(const Node& node, const Transposed& first, const AxisOrder& second) {
    if (!first.reshaped) return WriteTranspose(node, first.source, Permuted(first.order, second));
    // A fixed shape on the way means that the declared sizes are the real ones.
    const Shape source = rewriter_.Dims(first.source);
    const Shape result = rewriter_.Dims(node.outputs[0]);
    const AxisOrder order = Permuted(WithoutUnitAxes(first.order, source),
                                     WithoutUnitAxes(second, rewriter_.Dims(node.inputs[0])));
    if (std::is_sorted(order.begin(), order.end())) {
      return rewriter_.Write(node, Reshape{}, {first.source, rewriter_.Ints(result.ToVector())},
                             node.outputs[0]);
    }
    const AxisOrder whole = WithUnitAxes(order, result);
    const Tensor before = Permuted(rewriter_.tensor(node.outputs[0]), Inverse(whole));
    const TensorId shape = rewriter_.Ints(before.type.shape.ToVector());
    WriteTranspose(node, rewriter_.Emit(node, Reshape{}, {first.source, shape}, before), whole);
  }

  void WriteTranspose(const Node& node, TensorId source, const AxisOrder& order) {
    rewriter_.Write(node, Transpose{}, {source, rewriter_.Ints(order)}, node.outputs[0]);
    if (std::is_sorted(order.begin(), order.end())) {
      same_as_[node.outputs[0]] = source;
    } else {
      transposed_[node.outputs[0]] = {source, order};
    }
  }

  Rewriter rewriter_;
  std::map<TensorId, Transposed> transposed_;
  std::map<TensorId, TensorId> same_as_;
};

}  // namespace

void MergeTransposes(Graph& graph, int subgraph) { Merger(graph, subgraph).Run(); }

}  // namespace circlet
