// TensorFlow's converter writes `sequence[i] = row` as
//
//   CONCATENATION(SLICE(sequence, 0, [i, -1...]), row, SLICE(sequence, [i + 1, 0...], -1))
//
// which has other shapes for each i, and copies the whole sequence twice.

#include <algorithm>
#include <utility>

#include "compiler/passes/passes.h"
#include "compiler/passes/rewriter.h"
#include "kernel_list.h"
#include "ops/math/binary.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/join.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"

namespace circlet {
namespace {

class SequenceUpdater {
 public:
  SequenceUpdater(Graph& graph, int subgraph) : rewriter_(graph, subgraph) {}

  void Run() {
    for (Node& node : rewriter_.TakeNodes()) {
      if (!Replace(node)) rewriter_.Keep(std::move(node));
    }
  }

 private:
  bool AllAre(TensorId id, int count, int64_t value) const {
    return ConstantInts(rewriter_.subgraph(), id) == std::vector<int64_t>(count, value);
  }

  // The int32 scalar i, if the tensor is [i, rest...].
  TensorId Leading(TensorId vector, int rank, int64_t rest) const {
    if (rank > 1) {
      const auto join = rewriter_.Producer<Concatenation>(vector, 2);
      if (!join || !AllAre(join->inputs[1], rank - 1, rest)) return kAbsent;
      vector = join->inputs[0];
    }
    std::optional<Node> wrap = rewriter_.Producer<Reshape>(vector, 2);
    if (!wrap) wrap = rewriter_.Producer<ExpandDims>(vector, 2);
    if (!wrap) return kAbsent;
    const TensorType type = rewriter_.TypeOf(wrap->inputs[0]);
    return type.dtype == DataType::kInt32 && type.rank() == 0 ? wrap->inputs[0] : kAbsent;
  }

  bool IsNext(TensorId next, TensorId index) const {
    const auto sum = rewriter_.Producer<Add>(next, 2);
    return sum && sum->op.As<Add>()->activation == Activation::kNone && sum->inputs[0] == index &&
           AllAre(sum->inputs[1], 1, 1);
  }

  bool IsRowOf(const Tensor& row, const TensorType& sequence) const {
    const bool may_have_more = !row.shape_signature.empty() && row.shape_signature[0] != 1;
    return !may_have_more && row.type.shape == sequence.shape.With(0, 1);
  }

  bool Replace(const Node& node) {
    const Subgraph& subgraph = rewriter_.subgraph();
    if (!IsPlain<Concatenation>(subgraph, node, 3)) return false;
    const Concatenation& join = *node.op.As<Concatenation>();
    const auto head = rewriter_.Producer<Slice>(node.inputs[0], 3);
    const auto tail = rewriter_.Producer<Slice>(node.inputs[2], 3);
    if (!head || !tail || head->inputs[0] != tail->inputs[0]) return false;
    const TensorId sequence = head->inputs[0];
    const TensorType type = rewriter_.TypeOf(sequence);
    const auto is_alike = [&](TensorId id) {
      const TensorType& other = subgraph.tensors[id].type;
      return other.dtype == type.dtype && SameQuantization(other, type);
    };
    const int rank = type.rank();
    if (rank == 0 || join.axis != 0 || join.activation != Activation::kNone ||
        !kPlainTypes.Contains(type.dtype) || !is_alike(node.outputs[0]) ||
        !std::all_of(node.inputs.begin(), node.inputs.end(), is_alike) ||
        !IsRowOf(subgraph.tensors[node.inputs[1]], type) || !AllAre(head->inputs[1], rank, 0) ||
        !AllAre(tail->inputs[2], rank, -1)) {
      return false;
    }
    const TensorId index = Leading(head->inputs[2], rank, -1);
    if (index == kAbsent || !IsNext(Leading(tail->inputs[1], rank, 0), index)) return false;
    rewriter_.Write(node, DynamicUpdateSlice{},
                    {sequence, node.inputs[1], StartOfRow(node, sequence, index)}, node.outputs[0]);
    return true;
  }

  // [index, 0...], from a table that planning folds. The update would clamp an index that is out of
  // range; looking it up keeps that an error.
  TensorId StartOfRow(const Node& node, TensorId sequence, TensorId index) {
    const auto emit = [&](const Op& op, std::vector<TensorId> inputs, const Shape& shape) {
      return rewriter_.Emit(node, op, std::move(inputs), {node.name, {DataType::kInt32, shape}});
    };
    const Shape shape = rewriter_.Dims(sequence);
    const int64_t rank = shape.rank();
    std::vector<int64_t> first_axis(rank);
    first_axis[0] = 1;
    const TensorId zero = rewriter_.Int(0);
    const TensorId length = emit(Gather{}, {emit(ShapeOf{}, {sequence}, {rank}), zero}, {});
    const TensorId rows = emit(RangeOp{}, {zero, length, rewriter_.Int(1)}, {shape[0]});
    const TensorId column = emit(Reshape{}, {rows, rewriter_.Ints({-1, 1})}, {shape[0], 1});
    const TensorId table = emit(Mul{}, {column, rewriter_.Ints(first_axis)}, {shape[0], 1});
    return emit(Gather{}, {table, index}, {rank});
  }

  Rewriter rewriter_;
};

}  // namespace

void UpdateSequencesInPlace(Graph& graph, int subgraph) {
  if constexpr (IsBuilt(DynamicUpdateSlice::kName) && IsBuilt(Gather::kName) &&
                IsBuilt(ShapeOf::kName) && IsBuilt(RangeOp::kName) && IsBuilt(Reshape::kName) &&
                IsBuilt(Mul::kName)) {
    SequenceUpdater(graph, subgraph).Run();
  }
}

}  // namespace circlet
