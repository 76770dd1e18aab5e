// Valid nodes with one operand or attribute changed at random. Each must be refused with an Error,
// or run between guard pages and give the same result twice.

#include "helpers.h"
#include "ops/audio/spectrum.h"
#include "ops/detection/detection.h"
#include "ops/registry.h"
#include "ops/stablehlo/gather_scatter.h"
#include "ops/stablehlo/reduce_window.h"
#include "ops/tensor/einsum.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/join.h"
#include "ops/tensor/matrix.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/reverse_sequence.h"
#include "ops/tensor/search.h"
#include "ops/tensor/segment.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/space_batch.h"
#include "ops/text/text.h"

namespace circlet::test {
namespace {

struct Case {
  Op op;
  std::vector<Value> inputs;
  std::vector<TensorType> outputs = {kFloat};
};

std::vector<Case> ValidCases() {
  const Value x = Counting({2, 3});
  const Value real = F32({}, {0.5});
  const Value pair = Ints({1, 2});
  const Value square = I32({2, 2}, {1, 0, 0, 1});
  return {
      {Reshape{}, {x, Ints({3, -1})}},
      {ExpandDims{}, {x, Scalar(1)}},
      {Concatenation{1}, {x, x}},
      {Pack{2, 1}, {x, x}},
      {Unpack{2, 0}, {x}, {kFloat, kFloat}},
      {SplitV{2}, {x, pair, Scalar(1)}, {kFloat, kFloat}},
      {Slice{}, {x, Ints({1, 1}), pair}},
      {StridedSlice{.shrink_axis_mask = 1}, {x, pair, Ints({2, 0}), Ints({1, -1})}},
      {StridedSlice{.offset = true}, {x, pair, Ints({1, -2}), Ints({1, -1})}},
      {DynamicUpdateSlice{}, {x, Counting({1, 2}), pair}},
      {Transpose{}, {x, Ints({1, 0})}},
      {Tile{}, {x, pair}},
      {BroadcastTo{}, {x, Ints({2, 2, 3})}},
      {ReverseV2{}, {x, Ints({1})}},
      {ReverseSequence{1, 0}, {x, pair}},
      {DepthToSpace{2}, {Counting({1, 2, 1, 4})}},
      {SpaceToBatchNd{}, {Counting({1, 3, 3}), Ints({2, 2}), square}},
      {BatchToSpaceNd{}, {Counting({4, 2, 2}), Ints({2, 2}), square}},
      {PadV2{}, {x, square, real}},
      {MirrorPad{}, {x, square}},
      {Dilate{}, {x, pair, real}},
      {StablehloPad{{-1, 1}, {2, -1}, {1, 0}}, {x, real}},
      {Gather{1, 1}, {x, square}},
      {GatherNd{}, {x, square}},
      {ScatterNd{}, {square, Counting({2}), Ints({2, 3})}},
      {SparseToDense{}, {square, Ints({2, 3}), Counting({2}), real}},
      {EmbeddingLookupSparse{}, {Ints({1, 0}), square, Ints({2, 2}), Counting({2}), x}},
      {HashtableLookup{}, {pair, pair, x}, {kFloat, Type(DataType::kUint8)}},
      {OneHot{1}, {pair, Scalar(3), real, real}},
      {Where{}, {x}, {kLong}},
      {Unique{}, {pair}, {kInt, kInt}},
      {TopKV2{}, {x, Scalar(2)}, {kFloat, kInt}},
      {SegmentSum{}, {x, pair}},
      {UnsortedSegmentMax{}, {x, pair, Scalar(3)}},
      {MatrixSetDiag{}, {x, Counting({2})}},
      {MatrixBandPart{}, {x, Scalar(1), Scalar(0)}},
      {Einsum{"...j,ij->...i"}, {x, x}},
      {StablehloGather{{1}, {0}, {0, 1}, 1, {1, 2}}, {x, square}},
      {ReduceWindow{ReduceWindow::Function::kAdd}, {x, real, pair, pair, pair}},
      {Rfft2D{}, {x, pair}, {Type(DataType::kComplex64)}},
      {AudioSpectrogram{3, 1}, {Counting({4, 2})}},
      {Mfcc{4, 0, 3, 2}, {Counting({1, 2, 4}), Scalar(8)}},
      {LshProjection{LshProjection::Type::kDense}, {x, pair, Counting({2})}, {kInt}},
      {NonMaxSuppressionV5{},
       {Counting({2, 4}), Counting({2}), Scalar(2), real, real, real},
       {kInt, kFloat, kInt}},
      {DetectionPostProcess{2, 2, 2, 2, false, 0, 0.5f, 9, 9, 9, 9},
       {Counting({1, 2, 4}), Counting({1, 2, 3}), Counting({2, 4})},
       std::vector(4, kFloat)},
  };
}

void Damage(Case& test, Rng& rng) {
  const auto any = [&](auto& list) -> auto& { return list[rng.Int(0, std::ssize(list) - 1)]; };
  const auto odd =
      static_cast<int32_t>(rng.Pick<int64_t>({rng.Int(-4, 5), rng.Int(0, 3), INT32_MIN}));
  Attributes attributes = test.op.attributes();
  Value& input = any(test.inputs);
  if (!attributes.empty() && rng.Chance(0.3)) {
    if (std::vector<int64_t>& values = any(attributes).ints; !values.empty()) any(values) = odd;
    test.op = Op(*OpRegistry::Get().Find(test.op.name()), attributes);
  } else if (input.type.dtype == DataType::kInt32 && rng.Chance(0.6)) {
    std::memcpy(&input.bytes[sizeof(odd) * rng.Int(0, input.type.elements() - 1)], &odd,
                sizeof(odd));
  } else {
    Shape& shape = input.type.shape;
    if (shape.rank() > 0 && rng.Chance(0.8))
      shape = shape.Without(static_cast<int>(rng.Int(0, shape.rank() - 1)));
    if (rng.Chance(0.8))
      shape = shape.Inserting(static_cast<int>(rng.Int(0, shape.rank())), rng.Int(0, 4));
    input.bytes.resize(input.type.bytes());
  }
}

TEST(DamagedNode, IsRefusedOrRunsWithinItsBuffers) {
  Rng rng(1);
  for (const Case& valid : ValidCases()) {
    SCOPED_TRACE(valid.op.name());
    ASSERT_EQ(Refusal(valid.op, valid.inputs, valid.outputs), "no error");
    for (int round = 0; round < 200; ++round) {
      const std::string error = ErrorOf([&] {
        Case test = valid;
        Damage(test, rng);
        EvalMany(test.op, test.inputs, test.outputs);
      });
      EXPECT_THAT(error, testing::Not(HasSubstr("a second run"))) << "round " << round;
    }
  }
}

}  // namespace
}  // namespace circlet::test
