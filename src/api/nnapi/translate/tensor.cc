// Operations that move, pick or look up elements.

#include "base/error.h"
#include "ops/math/binary.h"
#include "ops/math/conversion.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/search.h"
#include "ops/tensor/slice.h"
#include "ops/text/text.h"
#include "translate/translator.h"

namespace circlet::nnapi {
namespace {

Results Concatenate(Translator& at) {
  const int last = at.input_count() - 1;
  return at.Apply(Concatenation{at.Int(last)}, at.Ins(0, last), at.Out());
}

Results Stack(Translator& at) {
  return at.Apply(Pack{at.input_count() - 1, at.Int(0)}, at.Ins(1, at.input_count()), at.Out());
}

Results SplitEvenly(Translator& at) {
  Require(at.Int(2) == at.output_count(), "{} parts were asked for, but there are {} outputs",
          at.Int(2), at.output_count());
  return at.ApplyMany(Split{at.output_count()}, {at.In(1), at.In(0)}, at.Outs());
}

Results SqueezeAxes(Translator& at) {
  return at.AtLeastVector(at.Apply(Squeeze{at.IntList(1)}, {at.In(0)}, at.Out()));
}

Results TransposeAxes(Translator& at) {
  const TensorId x = at.In(0);
  const TensorId order =
      at.Has(1) ? at.In(1) : at.Apply(Sub{}, {at.AxisOf(x, -1), at.CountTo(at.Rank(x))});
  return at.Apply(Transpose{}, {x, order}, at.Out());
}

// An axis that shrinks must be sliced forwards and to one element. Our operator would take its
// first.
Results SliceWithStrides(Translator& at) {
  const StridedSlice op = {.begin_mask = at.Int(4), .end_mask = at.Int(5)};
  const TensorId y = at.Apply(op, at.Ins(0, 4), at.Out());
  const int32_t shrink_mask = at.Int(6);
  if (shrink_mask == 0) return y;
  const std::vector<int64_t> strides = at.IntList(3);
  std::vector<int64_t> shrunk;
  for (int axis = 0; axis < std::min<int64_t>(std::ssize(strides), kMaxRank); ++axis) {
    if ((shrink_mask >> axis & 1) == 0) continue;
    Require(strides[axis] > 0, "axis {} shrinks, and cannot have stride {}", axis, strides[axis]);
    shrunk.push_back(axis);
  }
  return shrunk.empty() ? y : at.AtLeastVector(at.Apply(Squeeze{shrunk}, {y}));
}

Results GatherAlong(Translator& at) {
  return at.Apply(Gather{at.Int(1)}, {at.In(0), at.In(2)}, at.Out());
}

Results ShuffleChannels(Translator& at) {
  const int32_t groups = at.Int(1);
  const int32_t axis = at.Int(2);
  Require(groups > 0, "the number of groups, {}, is not positive", groups);
  const TensorId channels = at.CountTo(at.DimOf(at.In(0), axis));
  const TensorId grouped = at.Apply(Reshape{{groups, -1}}, {channels});
  const TensorId order = at.Apply(Reshape{{-1}}, {at.Permute(grouped, {1, 0})});
  return at.Apply(Gather{axis}, {at.In(0), order}, at.Out());
}

Results PadWithValue(Translator& at) {
  const TensorId value = at.Apply(Cast{}, {at.In(2)}, at.Out());
  return at.Apply(PadV2{}, {at.In(0), at.In(1), value}, at.Out());
}

Results PadByMirroring(Translator& at) {
  const int32_t mode = at.Int(2);
  Require(mode == 0 || mode == 1, "there is no mode {}", mode);
  return at.Apply(MirrorPad{static_cast<MirrorPad::Mode>(mode)}, at.Ins(0, 2), at.Out());
}

Results Project(Translator& at) {
  enum { kOldSparse = 1, kDense, kSparse };
  const int32_t type = at.Int(3);
  Require(type >= kOldSparse && type <= kSparse, "there is no projection type {}", type);
  const LshProjection op = {type == kDense ? LshProjection::Type::kDense
                                           : LshProjection::Type::kSparse};
  const TensorId y = at.Apply(op, at.Ins(0, 3), at.Out());
  if (type != kOldSparse) return y;
  // The old form lacks the hash function's index above the bits.
  const TensorId step = at.Apply(Pow{}, {at.IntScalar(2), at.DimOf(at.In(0), 1)});
  return at.Apply(Sub{}, {y, at.Apply(Mul{}, {at.CountTo(at.DimOf(at.In(0), 0)), step})});
}

constexpr OperationRule kRules[] = {
    {CIRCLET_OPERATION(CONCATENATION), kReals, "XX*i>X", Concatenate, 4},
    {CIRCLET_OPERATION(PACK), kNumbers, "iXX*>X", Stack},
    {CIRCLET_OPERATION(SPLIT), kNumbers, "Xii>XX*", SplitEvenly},
    {CIRCLET_OPERATION(RESHAPE), kNumbers, "XI>X", Direct<Reshape>},
    {CIRCLET_OPERATION(SQUEEZE), kNumbers, "XI?>X", SqueezeAxes},
    {CIRCLET_OPERATION(EXPAND_DIMS), kNumbers, "Xi>X", Direct<ExpandDims>},
    {CIRCLET_OPERATION(TRANSPOSE), kNumbers, "XI?>X", TransposeAxes},
    {CIRCLET_OPERATION(REVERSE), kNumbers, "XI>X", Direct<ReverseV2>},
    {CIRCLET_OPERATION(CHANNEL_SHUFFLE), kReals, "Xii>X", ShuffleChannels},
    {CIRCLET_OPERATION(TILE), kNumbers, "XI>X", Direct<Tile>},
    {CIRCLET_OPERATION(SLICE), kNumbers, "XII>X", Direct<Slice>},
    {CIRCLET_OPERATION(STRIDED_SLICE), kNumbers, "XI3i3>X", SliceWithStrides},
    {CIRCLET_OPERATION(PAD), kReals, "XI>X", Direct<Pad>},
    {CIRCLET_OPERATION(PAD_V2), kReals, "XIs>X", PadWithValue},
    {CIRCLET_OPERATION(MIRROR_PAD), kNumbers, "XIi>X", PadByMirroring},
    {CIRCLET_OPERATION(GATHER), kNumbers, "XiI>X", GatherAlong},
    {CIRCLET_OPERATION(EMBEDDING_LOOKUP), kNumbers, "IX>X", Direct<EmbeddingLookup>},
    {CIRCLET_OPERATION(HASHTABLE_LOOKUP), kNumbers, "IIX>XT", Direct<HashtableLookup>},
    {CIRCLET_OPERATION(LSH_PROJECTION), kFloats, "XTX?i>I", Project},
    {CIRCLET_OPERATION(TOPK_V2), kNumbers, "Xi>XI", Direct<TopKV2>},
    {CIRCLET_OPERATION(FILL), kFloats | kInts, "Is>X", Direct<Fill>},
    {CIRCLET_OPERATION(RANK), kTensors, "X>i", Direct<RankOf>},
};

}  // namespace

std::span<const OperationRule> TensorRules() { return kRules; }

}  // namespace circlet::nnapi
