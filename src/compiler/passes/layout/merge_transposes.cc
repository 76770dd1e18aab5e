#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "compiler/passes/layout/moves.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"

namespace circlet {
namespace {

constexpr size_t kMostAxes = 6;  // TFLite's limit for a TRANSPOSE, which plug-ins may assume.

// One of the nested loops that walk a source in the order of a result. The outermost comes first.
struct Loop {
  int64_t size;
  int64_t stride;
};
using Loops = std::vector<Loop>;

Loops Coalesced(const Loops& loops) {
  Loops joined;
  for (const Loop& loop : loops) {
    if (loop.size == 1) continue;
    if (!joined.empty() && joined.back().stride == loop.size * loop.stride) {
      joined.back() = {joined.back().size * loop.size, loop.stride};
    } else {
      joined.push_back(loop);
    }
  }
  return joined;
}

// The loops of each axis of `shape`. Nothing if an axis would end in the middle of a turn.
std::optional<std::vector<Loops>> ByAxis(Loops loops, const Shape& shape) {
  std::vector<Loops> axes(shape.rank());
  auto next = loops.begin();
  for (int axis = 0; axis < shape.rank(); ++axis) {
    for (int64_t left = shape[axis]; left > 1;) {
      const int64_t size = std::min(left, next->size);
      if (left % size != 0 || next->size % size != 0) return std::nullopt;
      left /= size;
      next->size /= size;
      axes[axis].push_back({size, next->stride * next->size});
      if (next->size == 1) ++next;
    }
  }
  return axes;
}

class Merger {
 public:
  Merger(Graph& graph, int subgraph) : rewriter_(graph, subgraph) {}

  void Run() {
    const Subgraph& subgraph = rewriter_.subgraph();
    for (Node& node : rewriter_.TakeNodes()) {
      for (TensorId& id : node.inputs) id = same_as_.contains(id) ? same_as_[id] : id;
      if (const AxisOrder order = OrderOfTranspose(subgraph, node); !order.empty()) {
        if (Merge(node, order)) continue;
        transposed_[node.outputs[0]] = {node.inputs[0], order};
      } else if (IsFixedReshape(subgraph, node)) {
        NoteReshape(node.inputs[0], node.outputs[0]);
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

  void NoteReshape(TensorId input, TensorId output) {
    const auto found = transposed_.find(input);
    if (found != transposed_.end())
      transposed_[output] = {found->second.source, found->second.order, true};
  }

  bool Merge(const Node& node, const AxisOrder& second) {
    if (!transposed_.contains(node.inputs[0])) return false;
    const Transposed first = transposed_[node.inputs[0]];
    if (!first.reshaped) {
      WriteTranspose(node, first.source, Permuted(first.order, second), node.outputs[0]);
      return true;
    }
    // A fixed shape on the way means that the declared sizes are the real ones.
    const Shape source = rewriter_.Dims(first.source);
    Loops loops;
    for (const int64_t axis : first.order)
      loops.push_back({source.dims()[axis], source.Strides()[axis]});
    const auto axes = ByAxis(Coalesced(loops), rewriter_.Dims(node.inputs[0]));
    if (!axes) return false;
    loops.clear();
    for (const Loops& axis : Permuted(*axes, second))
      loops.insert(loops.end(), axis.begin(), axis.end());
    loops = Coalesced(loops);
    if (loops.size() > kMostAxes) return false;
    WriteWalk(node, first.source, loops);
    return true;
  }

  // As a reshape that gives each loop an axis, one transpose, and a reshape to the node's shape.
  void WriteWalk(const Node& node, TensorId source, const Loops& loops) {
    const auto reshape = [&](TensorId from, TensorId to) {
      rewriter_.Write(node, Reshape{}, {from, rewriter_.Ints(rewriter_.Dims(to).ToVector())}, to);
      NoteReshape(from, to);
    };
    if (loops.size() <= 1) return reshape(source, node.outputs[0]);
    AxisOrder by_stride(loops.size());
    std::iota(by_stride.begin(), by_stride.end(), 0);
    std::sort(by_stride.begin(), by_stride.end(),
              [&](int64_t a, int64_t b) { return loops[a].stride > loops[b].stride; });
    std::vector<int64_t> sizes;
    for (const Loop& loop : loops) sizes.push_back(loop.size);
    Tensor tensor = {node.name, rewriter_.TypeOf(source)};
    tensor.type.shape = sizes;
    const TensorId after = rewriter_.subgraph().AddTensor(tensor);
    const TensorId before = rewriter_.subgraph().AddTensor(Permuted(tensor, by_stride));
    reshape(source, before);
    WriteTranspose(node, before, Inverse(by_stride), after);
    reshape(after, node.outputs[0]);
  }

  void WriteTranspose(const Node& node, TensorId source, const AxisOrder& order, TensorId result) {
    rewriter_.Write(node, Transpose{}, {source, rewriter_.Ints(order)}, result);
    if (std::is_sorted(order.begin(), order.end())) {
      same_as_[result] = source;
    } else {
      transposed_[result] = {source, order};
    }
  }

  Rewriter rewriter_;
  std::map<TensorId, Transposed> transposed_;
  std::map<TensorId, TensorId> same_as_;
};

}  // namespace

void MergeTransposes(Graph& graph, int subgraph) { Merger(graph, subgraph).Run(); }

}  // namespace circlet
