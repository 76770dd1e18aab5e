// Operators that only move values. One rule serves them all; the common ones have quicker ones.

#include <type_traits>

#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/segment.h"
#include "ops/tensor/slice.h"
#include "train/gradients/tape.h"

namespace circlet::train {
namespace {

using enum DataType;
using N = const Backward&;

// Adds each row of `g` to the row of a tensor of `shape` that `rows` names. A negative one is none.
Var SumRowsInto(Var g, Var rows, const Shape& shape, int64_t row_count) {
  const int64_t count = rows.shape().elements();
  const Var sums = Apply(UnsortedSegmentSum{},
                         {Reshaped(g, {count, shape.elements() / row_count}),
                          Apply(Cast{}, {Reshaped(rows, {count})}, kInt32), g.Int(row_count)});
  return Reshaped(sums, shape);
}

// Runs the operator on the positions of one input's elements, counted from 1, with zeros for its
// other values. The result says where each element of the output came from.
void TracedRule(N n) {
  constexpr int64_t kExactInFloat = 1 << 24;
  const Op& op = n.node().op;
  const bool has_places = op.name() == "MaxUnpooling2D";  // Which are floats, but not values.
  for (int traced = 0; traced < (has_places ? 1 : n.input_count()); ++traced) {
    n.Give(traced, [&] {
      const Var x = n.x(traced);
      const int64_t count = x.shape().elements();
      const DataType type = count < kExactInFloat ? kFloat32 : kInt32;
      Vars inputs;
      for (int i = 0; i < n.input_count(); ++i) {
        Var& input = inputs.emplace_back(n.x(i));
        if (i == traced) {
          input =
              Reshaped(Apply(RangeOp{}, {x.Int(1), x.Int(count + 1), x.Int(1)}, kInt32), x.shape());
        } else if (input && input.dtype() == kFloat32 && !has_places) {
          input = x.Zeros(input.shape());
        } else {
          continue;
        }
        input = Apply(Cast{}, {input}, type);
      }
      const Var sources = Apply(Cast{}, {Apply(op, inputs, type)}, kInt32);
      return SumRowsInto(n.g(), Apply(Sub{}, {sources, x.Int(1)}, kInt32), x.shape(), count);
    });
  }
}

// Tape::Add reshapes, and sums over what was broadcast.
void ReshapeRule(N n) {
  n.Give(0, [&] { return n.g(); });
}

void TransposeRule(N n) {
  const std::vector<int> order = n.op<Transpose>().Permutation(n.bound());
  std::vector<int64_t> inverse(order.size());
  for (size_t i = 0; i < order.size(); ++i) inverse[order[i]] = static_cast<int64_t>(i);
  n.Give(0, [&] { return Permuted(n.g(), inverse); });
}

template <typename T>
void JoinRule(N n) {
  const int axis = n.op<T>().Axis(n.bound());
  int64_t begin = 0;
  for (int i = 0; i < n.input_count(); ++i) {
    const int64_t size = std::is_same_v<T, Pack> ? 1 : n.x(i).shape().PaddedTo(1)[axis];
    n.Give(i, [&] { return Sliced(n.g(), axis, begin, size); });
    begin += size;
  }
}

template <typename T>
void SplitRule(N n) {
  const int axis = n.op<T>().Axis(n.bound());
  Vars pieces = {n.g()};
  for (int i = 1; i < n.bound().output_count(); ++i) pieces.push_back(n.GradientOfOutput(i));
  n.Give(T::kDataInput, [&] {
    const auto count = static_cast<int32_t>(pieces.size());
    return std::is_same_v<T, Unpack> ? Apply(Pack{count, axis}, pieces) : Joined(pieces, axis);
  });
}

template <typename T>
void SliceRule(N n) {
  if (n.op<T>().BeginsAtRunTime(n.bound())) return TracedRule(n);
  const Region region = n.op<T>().Resolve(n.bound());
  const Shape whole = n.x().shape();
  std::vector<int64_t> amounts;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    if (region.step[axis] != 1 && region.size[axis] > 1) return TracedRule(n);
    amounts.push_back(region.begin[axis]);
    amounts.push_back(whole[axis] - region.begin[axis] - region.size[axis]);
  }
  const Var g = Reshaped(n.g(), region.size);
  n.Give(0, [&] {
    return Apply(Pad{}, {g, {g.builder, g.builder->Ints(amounts, {whole.rank(), 2})}});
  });
}

void PadRule(N n) {
  if (n.Wants(2)) return TracedRule(n);
  const PadAmounts amounts = ResolvePadAmounts(n.bound());
  const std::vector<int64_t> begin(amounts.before.begin(), amounts.before.begin() + n.x().rank());
  n.Give(0, [&] { return Apply(Slice{}, {n.g(), n.g().Ints(begin), n.g().Ints(n.x().shape())}); });
}

template <int kTable>
void LookupRule(N n) {
  const auto* gather = n.node().op.As<Gather>();
  if (gather != nullptr && (gather->axis != 0 || gather->batch_dims != 0)) return TracedRule(n);
  const Shape table = n.x(kTable).shape();
  n.Give(kTable, [&] { return SumRowsInto(n.g(), n.x(1 - kTable), table, table[0]); });
}

void ScatterRule(N n) {
  n.Give(1, [&] { return Apply(GatherNd{}, {n.g(), n.x(0)}); });
}

void TopKRule(N n) {
  const Shape shape = n.x().shape();
  const Var picks = Apply(Cast{}, {AsRows(n.y(1))}, kInt32);
  const Var starts = Apply(
      RangeOp{}, {picks.Int(0), picks.Int(shape.elements()), picks.Int(shape.back())}, kInt32);
  const Var positions = Apply(Add{}, {picks, Reshaped(starts, {picks.shape()[0], 1})}, kInt32);
  n.Give(0, [&] { return SumRowsInto(n.g(), positions, shape, shape.elements()); });
}

}  // namespace

void AddMovementRules(Rules& rules) {
  for (const char* op : {"BROADCAST_TO", "BroadcastTo", "EXPAND_DIMS", "RESHAPE", "SQUEEZE"}) {
    rules[op] = ReshapeRule;
  }
  for (const char* op : {"BATCH_TO_SPACE_ND",
                         "DEPTH_TO_SPACE",
                         "DILATE",
                         "DYNAMIC_UPDATE_SLICE",
                         "FILL",
                         "GATHER_ND",
                         "MATRIX_DIAG",
                         "MATRIX_SET_DIAG",
                         "MatrixBandPart",
                         "MaxUnpooling2D",
                         "MIRROR_PAD",
                         "ONE_HOT",
                         "RESIZE_NEAREST_NEIGHBOR",
                         "REVERSE_SEQUENCE",
                         "REVERSE_V2",
                         "SELECT",
                         "SPACE_TO_BATCH_ND",
                         "SPACE_TO_DEPTH",
                         "SPARSE_TO_DENSE",
                         "STABLEHLO_GATHER",
                         "STABLEHLO_PAD",
                         "TILE"}) {
    rules[op] = TracedRule;
  }
  rules.insert({
      {"CONCATENATION", JoinRule<Concatenation>},
      {"EMBEDDING_LOOKUP", LookupRule<1>},
      {"GATHER", LookupRule<0>},
      {"PACK", JoinRule<Pack>},
      {"PAD", PadRule},
      {"PADV2", PadRule},
      {"SCATTER_ND", ScatterRule},
      {"SLICE", SliceRule<Slice>},
      {"SPLIT", SplitRule<Split>},
      {"SPLIT_V", SplitRule<SplitV>},
      {"STRIDED_SLICE", SliceRule<StridedSlice>},
      {"TOPK_V2", TopKRule},
      {"TRANSPOSE", TransposeRule},
      {"UNPACK", SplitRule<Unpack>},
  });
}

}  // namespace circlet::train
