#include "helpers.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/reverse_sequence.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/space_batch.h"

namespace circlet::test {
namespace {

TEST(StridedCopy, MergesLoopsThatContinueEachOther) {
  const StridedCopy copy = Extraction({4, 3, 5}, {{2, 3, 5}, {1, 0, 0}});
  EXPECT_TRUE(copy.contiguous());
  EXPECT_EQ(copy.source_offset, 15);
  EXPECT_EQ(copy.elements(), 30);
}

TEST(Reshape, WorksOutOneDimension) {
  EXPECT_EQ(EvalBothWays(Reshape{}, {Counting({6}), Ints({-1, 2})}), Counting({3, 2}));
  EXPECT_EQ(Eval(Reshape{{2, -1}}, {Counting({6})}), Counting({2, 3}));
  EXPECT_EQ(Eval(Reshape{{0, -1}}, {Counting({3, 0, 2})}), Counting({0, 6}));
  EXPECT_EQ(Eval(Reshape{{0}}, {Counting({1, 1})}), Counting({}));
}

TEST(Reshape, RefusesAShapeOfAnotherSize) {
  EXPECT_THAT(Refusal(Reshape{{4, -1}}, {Counting({6})}),
              HasSubstr("cannot reshape [6] into [4,-1]"));
  EXPECT_THAT(Refusal(Reshape{{-1, -1}}, {Counting({6})}), HasSubstr("more than one -1"));
}

TEST(Reshape, SqueezeAndExpandDimsChangeAxesOfOne) {
  EXPECT_EQ(Eval(Squeeze{}, {Counting({1, 2, 1})}), Counting({2}));
  EXPECT_EQ(Eval(Squeeze{{-1}}, {Counting({1, 2, 1})}), Counting({1, 2}));
  EXPECT_THAT(Refusal(Squeeze{{1}}, {Counting({1, 2})}), HasSubstr("whose size is not 1"));
  EXPECT_EQ(Eval(ExpandDims{}, {Counting({2}), Scalar(-1)}), Counting({2, 1}));
}

TEST(Bitcast, AddsOrConsumesTheLastAxis) {
  const Value bytes = Bytes(Type(DataType::kUint8, {1, 4}), {1, 2, 0, 0});
  EXPECT_EQ(Eval(Bitcast{}, {bytes}, kInt), Ints({513}));
  EXPECT_EQ(Eval(Bitcast{}, {Ints({513})}, bytes.type), bytes);
  EXPECT_THAT(Refusal(Bitcast{}, {bytes}, {kLong}), HasSubstr("needs a last axis of 8"));
}

TEST(Shapes, AreReportedAndBroadcast) {
  EXPECT_EQ(Eval(ShapeOf{}, {Counting({2, 0, 3})}, kLong), I64({3}, {2, 0, 3}));
  EXPECT_EQ(Eval(RankOf{}, {Counting({2, 3})}, kInt), Scalar(2));
  EXPECT_EQ(Eval(BroadcastArgs{}, {Ints({4, 1, 3}), Ints({0, 1})}), Ints({4, 0, 3}));
  EXPECT_THAT(Refusal(BroadcastArgs{}, {Ints({2}), Ints({3})}, {kInt}),
              HasSubstr("2 and 3 do not"));
}

TEST(Concatenation, InterleavesRowsAndSkipsEmptyPieces) {
  EXPECT_EQ(
      Eval(Concatenation{.axis = -1}, {Counting({2, 2}), Counting({2, 0}), F32({2, 1}, {8, 9})}),
      F32({2, 3}, {1, 2, 8, 3, 4, 9}));
  EXPECT_EQ(Eval(Concatenation{}, {Scalar(4), Scalar(5)}), Ints({4, 5}));
}

TEST(Concatenation, RescalesPiecesToTheOutput) {
  const TensorType fine = Type(DataType::kUint8, {2}, 0.5f, 10);
  const TensorType coarse = Type(DataType::kUint8, {2}, 2, 0);
  EXPECT_EQ(Eval(Concatenation{}, {Make(fine, {1, 2}), Make(coarse, {3, 200})}),
            Make(Type(DataType::kUint8, {4}), {1, 2, 22, 255}));
}

TEST(Concatenation, RefusesPiecesThatDoNotFitAndAnActivation) {
  EXPECT_THAT(Refusal(Concatenation{}, {Counting({1, 2}), Counting({1, 3})}),
              HasSubstr("cannot join"));
  EXPECT_THAT(Refusal(Concatenation{0, Activation::kRelu}, {Counting({1})}),
              HasSubstr("fused_activation_function"));
}

TEST(Pack, IsUndoneByUnpack) {
  const std::vector<Value> columns = {F32({2}, {1, 3}), F32({2}, {2, 4})};
  EXPECT_EQ(Eval(Pack{2, -1}, columns), Counting({2, 2}));
  EXPECT_EQ(EvalMany(Unpack{2, 1}, {Counting({2, 2})}, {kFloat, kFloat}), columns);
}

TEST(Split, CutsEqualOrGivenParts) {
  EXPECT_EQ(EvalMany(Split{2}, {Scalar(1), Counting({2, 2})}, {kFloat, kFloat}),
            std::vector({F32({2, 1}, {1, 3}), F32({2, 1}, {2, 4})}));
  EXPECT_EQ(
      EvalMany(SplitV{3}, {Counting({3}), Ints({-1, 0, 1}), Scalar(0)}, {kFloat, kFloat, kFloat}),
      std::vector({Counting({2}), Counting({0}), F32({1}, {3})}));
  EXPECT_THAT(Refusal(SplitV{2}, {Counting({3}), Ints({1, 1}), Scalar(0)}, {kFloat, kFloat}),
              HasSubstr("sizes [1,1] do not add up"));
}

TEST(Slice, TakesABlock) {
  EXPECT_EQ(EvalBothWays(Slice{}, {Counting({3, 3}), Ints({1, 1}), Ints({2, 1})}),
            F32({2, 1}, {5, 8}));
  EXPECT_EQ(EvalBothWays(Slice{}, {Counting({3, 3}), Ints({2, 1}), Ints({-1, -1})}),
            F32({1, 2}, {8, 9}));
}

TEST(StridedSlice, FollowsNumPy) {
  const auto slice = [](const StridedSlice& op, const std::vector<int64_t>& begin,
                        const std::vector<int64_t>& end, const std::vector<int64_t>& strides) {
    return EvalBothWays(op, {Counting({2, 4}), Ints(begin), Ints(end), Ints(strides)});
  };
  EXPECT_EQ(slice({}, {0, 9}, {1, -9}, {1, -2}), F32({1, 2}, {4, 2}));
  EXPECT_EQ(slice({.shrink_axis_mask = 1}, {-1}, {0}, {1}), F32({4}, {5, 6, 7, 8}));
  EXPECT_EQ(slice({.begin_mask = 1, .end_mask = 1}, {0}, {0}, {-1}),
            F32({2, 4}, {5, 6, 7, 8, 1, 2, 3, 4}));
  EXPECT_EQ(slice({.ellipsis_mask = 1, .new_axis_mask = 4, .shrink_axis_mask = 2}, {0, 2, 0},
                  {0, 0, 0}, {1, 1, 1}),
            F32({2, 1}, {3, 7}));
  EXPECT_EQ(slice({.offset = true}, {1, 1}, {1, 2}, {1, 1}), F32({1, 2}, {6, 7}));
  EXPECT_EQ(slice({}, {1, 3}, {2, 1}, {1, 1}), Counting({1, 0}));
  EXPECT_EQ(slice({}, {0, 1}, {INT32_MAX, INT32_MIN}, {INT32_MAX, INT32_MIN}), F32({1, 1}, {2}));
}

TEST(StridedSlice, RefusesAZeroStrideAndAnIndexPastTheEnd) {
  EXPECT_THAT(Refusal(StridedSlice{}, {Counting({2}), Ints({0}), Ints({1}), Ints({0})}),
              HasSubstr("stride 0 is zero"));
  EXPECT_THAT(Refusal(StridedSlice{.shrink_axis_mask = 1},
                      {Counting({2}), Ints({2}), Ints({3}), Ints({1})}),
              HasSubstr("do not fit axis 0"));
}

TEST(DynamicUpdateSlice, ClampsTheStart) {
  EXPECT_EQ(Eval(DynamicUpdateSlice{}, {Counting({2, 3}), F32({1, 2}, {8, 9}), Ints({-5, 7})}),
            F32({2, 3}, {1, 8, 9, 4, 5, 6}));
}

TEST(Transpose, PermutesAxesOfEveryElementSize) {
  for (const DataType type :
       {DataType::kInt8, DataType::kInt16, DataType::kInt32, DataType::kInt64}) {
    EXPECT_EQ(
        Eval(Transpose{}, {Make(Type(type, {2, 1, 3}), {1, 2, 3, 4, 5, 6}), Ints({-1, 0, 1})}),
        Make(Type(type, {3, 2, 1}), {1, 4, 2, 5, 3, 6}));
  }
  EXPECT_THAT(Refusal(Transpose{}, {Counting({2, 2}), Ints({1, -1})}),
              HasSubstr("is not a permutation"));
}

TEST(Tile, RepeatsAlongEachOfEightAxes) {
  EXPECT_EQ(Eval(Tile{}, {Counting({2, 1}), Ints({2, 2})}), F32({4, 2}, {1, 1, 2, 2, 1, 1, 2, 2}));
  const std::vector<int64_t> twos(kMaxRank, 2);
  const Value tiled = Eval(Tile{}, {Counting(twos), Ints(twos)});
  EXPECT_EQ(tiled.At(2), 1);
  EXPECT_EQ(tiled.At(65535), 256);
}

TEST(BroadcastTo, RepeatsAxesOfOne) {
  EXPECT_EQ(Eval(CustomBroadcastTo{}, {Counting({2, 1}), Ints({1, 2, 2})}),
            F32({1, 2, 2}, {1, 1, 2, 2}));
  EXPECT_THAT(Refusal(BroadcastTo{}, {Counting({2}), Ints({1})}),
              HasSubstr("cannot broadcast [2] to [1]"));
}

TEST(Reverse, WholeAxesOrLeadingParts) {
  EXPECT_EQ(Eval(ReverseV2{}, {Counting({2, 1, 2}), Ints({0, -1})}), F32({2, 1, 2}, {4, 3, 2, 1}));
  EXPECT_EQ(Eval(ReverseSequence{.seq_dim = 1}, {Counting({3, 3}), Ints({2, 0, 3})}),
            F32({3, 3}, {2, 1, 3, 4, 5, 6, 9, 8, 7}));
}

TEST(SpaceToDepth, GathersEachBlockInRowOrder) {
  const Value blocks = F32({1, 1, 2, 4}, {1, 2, 5, 6, 3, 4, 7, 8});
  EXPECT_EQ(Eval(SpaceToDepth{.block_size = 2}, {Counting({1, 2, 4, 1})}), blocks);
  EXPECT_EQ(Eval(DepthToSpace{.block_size = 2}, {blocks}), Counting({1, 2, 4, 1}));
}

TEST(SpaceToDepth, RefusesAHeightThatTheBlockDoesNotDivide) {
  EXPECT_THAT(Refusal(SpaceToDepth{.block_size = 2}, {Counting({1, 5, 4, 3})}),
              HasSubstr("float32[1,5,4,3] does not divide into blocks of 2"));
}

TEST(SpaceToBatch, PadsWithTheZeroPointAndIsUndoneByCropping) {
  const Value space = Make(Type(DataType::kInt8, {1, 3, 1}, 1, -7), {1, 2, 3});
  const Value batch = Make(Type(DataType::kInt8, {2, 2, 1}), {-7, 2, 1, 3});
  EXPECT_EQ(Eval(SpaceToBatchNd{}, {space, Ints({2}), I32({1, 2}, {1, 0})}), batch);
  EXPECT_EQ(Eval(BatchToSpaceNd{}, {batch, Ints({2}), I32({1, 2}, {1, 0})}), space);
}

TEST(Pad, FillsWithTheZeroPointOrTheGivenValue) {
  const Value amounts = I32({2, 2}, {1, 0, 0, 1});
  EXPECT_EQ(Eval(Pad{}, {Make(Type(DataType::kInt16, {1, 1}, 1, -3), {5}), amounts}),
            Make(Type(DataType::kInt16, {2, 2}), {-3, -3, 5, -3}));
  EXPECT_EQ(Eval(PadV2{}, {Counting({1, 0}), amounts, F32({}, {9})}), F32({2, 1}, {9, 9}));
  EXPECT_THAT(Refusal(Pad{}, {Counting({2}), I32({1, 2}, {-1, 0})}),
              HasSubstr("[-1,0] is out of range"));
}

TEST(MirrorPad, RepeatsTheEdgeOnlyIfSymmetric) {
  const std::vector<Value> inputs = {Counting({3}), I32({1, 2}, {2, 1})};
  EXPECT_EQ(Eval(MirrorPad{}, inputs), F32({6}, {3, 2, 1, 2, 3, 2}));
  EXPECT_EQ(Eval(MirrorPad{MirrorPad::Mode::kSymmetric}, inputs), F32({6}, {2, 1, 1, 2, 3, 3}));
  EXPECT_THAT(Refusal(MirrorPad{}, {Counting({2}), inputs[1]}),
              HasSubstr("cannot mirror 2 elements"));
}

TEST(Dilate, SpreadsElementsAndStablehloPadAlsoCrops) {
  const Value nine = F32({}, {9});
  EXPECT_EQ(Eval(Dilate{}, {Counting({2}), Ints({3}), nine}), F32({4}, {1, 9, 9, 2}));
  EXPECT_EQ(Eval(StablehloPad{{-1}, {1}, {1}}, {Counting({3}), nine}), F32({5}, {9, 2, 9, 3, 9}));
  EXPECT_EQ(Eval(StablehloPad{{3}, {-3}, {0}}, {Counting({2}), nine}), F32({2}, {9, 9}));
}

TEST(Strings, AreReshapedSlicedAndTiled) {
  const Value words = Strings({3}, {"one", "", "three"});
  EXPECT_EQ(Eval(Reshape{{3, 1}}, {words}), Strings({3, 1}, {"one", "", "three"}));
  EXPECT_EQ(EvalBothWays(Slice{}, {words, Ints({1}), Ints({2})}), Strings({2}, {"", "three"}));
  EXPECT_EQ(Eval(Slice{}, {words, Ints({3}), Ints({0})}), Strings({0}, {}));
  EXPECT_EQ(Eval(StridedSlice{}, {words, Ints({2}), Ints({-9}), Ints({-2})}),
            Strings({2}, {"three", "one"}));
  EXPECT_EQ(Eval(Tile{}, {Strings({1}, {"a"}), Ints({2})}), Strings({2}, {"a", "a"}));
}

}  // namespace
}  // namespace circlet::test
