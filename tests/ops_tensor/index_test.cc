#include <cmath>

#include "helpers.h"
#include "ops/tensor/einsum.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/generate.h"
#include "ops/tensor/matrix.h"
#include "ops/tensor/reverse_sequence.h"
#include "ops/tensor/search.h"
#include "ops/tensor/segment.h"
#include "ops/tensor/slice.h"

namespace circlet::test {
namespace {

TEST(Gather, PicksAlongAnAxisWithinEachBatch) {
  EXPECT_EQ(Eval(Gather{.axis = 1}, {Counting({2, 3}), Ints({2, 0})}), F32({2, 2}, {3, 1, 6, 4}));
  EXPECT_EQ(Eval(Gather{.axis = 1, .batch_dims = -1}, {Counting({2, 3}), I64({2, 1}, {2, 0})}),
            F32({2, 1}, {3, 4}));
  EXPECT_EQ(Eval(Gather{}, {Strings({2}, {"a", "bc"}), Ints({1, 1, 0})}),
            Strings({3}, {"bc", "bc", "a"}));
}

TEST(Gather, CopiesOrDecodesInt4RowsOfOddLength) {
  // Rows 1, 2, 3 and -1, -2, -3.
  const Value table = Bytes(PerChannel(DataType::kInt4, {2, 3}, {1, 0.5f}, 0), {0x21, 0xf3, 0xde});
  EXPECT_EQ(Eval(Gather{}, {table, Scalar(1)}, Type(DataType::kInt4)),
            Bytes(Type(DataType::kInt4, {3}), {0xef, 0x0d}));
  EXPECT_EQ(Eval(EmbeddingLookup{}, {Ints({1, 0}), table}, kFloat),
            F32({2, 3}, {-0.5, -1, -1.5, 1, 2, 3}));
}

TEST(Gather, DecodesGgmlBlocks) {
  std::vector<uint8_t> blocks(2 * size_t{18});
  blocks[19] = 0x40;  // The second block's scale is 2.
  blocks[20] = 0xb9;  // Its elements 0 and 16 are 9 - 8 and 11 - 8.
  const Value table = Bytes(Type(DataType::kGgmlQ4, {2, 32}), blocks);
  std::vector<double> row(32, -16);
  row[0] = 2;
  row[16] = 6;
  EXPECT_EQ(Eval(Gather{}, {table, Scalar(1)}, kFloat), F32({32}, row));
  EXPECT_EQ(Eval(Gather{.axis = 1}, {table, Scalar(16)}, kFloat).At(1), 6);
}

TEST(GatherNd, AddressesLeadingAxes) {
  EXPECT_EQ(Eval(GatherNd{}, {Counting({2, 2, 2}), I32({2, 2}, {1, 0, 0, 1})}),
            F32({2, 2}, {5, 6, 3, 4}));
  EXPECT_EQ(Eval(GatherNd{}, {Strings({1, 2}, {"a", "b"}), Ints({0, 1})}), Strings({}, {"b"}));
}

TEST(Scatter, AddsRepeatedIndicesOrFillsTheRest) {
  EXPECT_EQ(Eval(ScatterNd{}, {I32({3, 1}, {2, 0, 2}), Counting({3}), Ints({4})}, kFloat),
            F32({4}, {2, 0, 4, 0}));
  EXPECT_EQ(Eval(SparseToDense{}, {I32({1, 2}, {1, 0}), Ints({2, 2}), Scalar(5), Scalar(-1)}),
            I32({2, 2}, {-1, -1, 5, -1}));
}

TEST(EmbeddingLookupSparse, TakesTheWeightedMeanOfEachRow) {
  EXPECT_EQ(Eval(EmbeddingLookupSparse{EmbeddingLookupSparse::Combiner::kMean},
                 {Ints({0, 1, 1}), I32({3, 2}, {0, 0, 0, 1, 2, 0}), Ints({3, 2}),
                  F32({3}, {3, 1, 5}), F32({2, 1}, {4, 8})},
                 kFloat),
            F32({3, 1}, {5, 0, 8}));
}

TEST(HashtableLookup, ReportsMisses) {
  const Value hits = Bytes(Type(DataType::kUint8, {2}), {1, 0});
  EXPECT_EQ(
      EvalMany(HashtableLookup{}, {Ints({7, 5}), Ints({3, 7}), Counting({2})}, {kFloat, hits.type}),
      std::vector({F32({2}, {2, 0}), hits}));
  EXPECT_EQ(EvalMany(HashtableLookup{}, {Ints({7, 5}), Ints({3, 7}), Strings({2}, {"a", "b"})},
                     {kText, hits.type}),
            std::vector({Strings({2}, {"b", ""}), hits}));
}

TEST(IndexOutOfRange, IsAnErrorAfterWhichTheSessionWorks) {
  struct Case {
    Op op;
    std::vector<Value> inputs;
    size_t indices;  // The input whose first element is made wrong.
    std::vector<int32_t> wrong = {-1, 3, INT32_MAX, INT32_MIN};
  };
  const Value one = I32({1, 1}, {1});
  const Case cases[] = {
      {Gather{}, {Counting({3}), Ints({1})}, 1},
      {GatherNd{}, {Counting({3, 3}), Ints({1, 1})}, 1},
      {ScatterNd{}, {one, Counting({1}), Ints({3})}, 0},
      {SparseToDense{}, {one, Ints({3}), Counting({}), Counting({})}, 0},
      {EmbeddingLookup{}, {Ints({1}), Counting({3, 2})}, 0},
      {EmbeddingLookupSparse{},
       {Ints({1}), I32({1, 2}, {1, 0}), Ints({3, 1}), Counting({1}), Counting({3, 2})},
       1},
      {Slice{}, {Counting({3}), Ints({1}), Ints({1})}, 1},
      {ReverseSequence{.seq_dim = 1}, {Counting({1, 2}), Ints({2})}, 1},
      {UnsortedSegmentSum{}, {Counting({1}), Ints({1}), Scalar(3)}, 1, {3, INT32_MAX}},
      {SegmentSum{}, {Counting({2}), Ints({0, 1})}, 1, {-1, 2, INT32_MAX}},
  };
  for (const Case& test : cases) {
    SCOPED_TRACE(test.op.name());
    GraphBuilder graph;
    std::vector<TensorId> ids;
    ids.reserve(test.inputs.size());
    for (const Value& input : test.inputs) ids.push_back(graph.Input(input.type));
    graph.Output(graph.Add(test.op, ids, kFloat));
    for (const CompileOptions& options : {On("ref"), CompileOptions()}) {
      Session session(CompiledModel(graph.Build(), options));
      const std::vector<Value> expected = RunSession(session, test.inputs);
      for (const int32_t index : test.wrong) {
        std::vector<Value> inputs = test.inputs;
        std::memcpy(inputs[test.indices].bytes.data(), &index, sizeof(index));
        EXPECT_THAT(ErrorOf([&] { RunSession(session, inputs); }),
                    HasSubstr(std::string(test.op.name())));
        EXPECT_EQ(RunSession(session, test.inputs), expected);
      }
    }
  }
}

TEST(Fill, RepeatsANumberOrAString) {
  EXPECT_EQ(Eval(Fill{}, {Ints({1, 3}), Scalar(7)}), I32({1, 3}, {7, 7, 7}));
  EXPECT_EQ(Eval(Fill{}, {Ints({2}), Strings({}, {"ab"})}, kText), Strings({2}, {"ab", "ab"}));
  EXPECT_EQ(Eval(ZerosLike{}, {Counting({2})}), F32({2}, {0, 0}));
  EXPECT_THAT(Refusal(Fill{}, {Ints({-2}), Counting({})}), HasSubstr("negative dimension"));
}

TEST(Range, StopsBeforeTheLimit) {
  EXPECT_EQ(Eval(RangeOp{}, {Scalar(5), Scalar(0), Scalar(-2)}), Ints({5, 3, 1}));
  EXPECT_EQ(Eval(RangeOp{}, {F32({}, {0}), F32({}, {1}), F32({}, {0.5})}), F32({2}, {0, 0.5}));
  EXPECT_EQ(Eval(RangeOp{}, {Scalar(INT32_MIN), Scalar(INT32_MAX), Scalar(INT32_MAX)}),
            Ints({INT32_MIN, -1, INT32_MAX - 1}));
}

TEST(Range, RefusesStepsThatNeverArrive) {
  for (const double delta : {0.0, -1.0, double{NAN}}) {
    EXPECT_THAT(Refusal(RangeOp{}, {F32({}, {0}), F32({}, {1}), F32({}, {delta})}),
                HasSubstr("do not lead"));
  }
  EXPECT_THAT(Refusal(RangeOp{}, {F32({}, {0}), F32({}, {INFINITY}), F32({}, {1})}),
              HasSubstr("over the limit"));
}

TEST(OneHot, LeavesAnIndexOutOfRangeOff) {
  EXPECT_EQ(Eval(OneHot{.axis = 0}, {Ints({1, -1, 0}), Scalar(2), Scalar(8), Scalar(3)}),
            I32({2, 3}, {3, 3, 8, 8, 3, 3}));
}

TEST(Where, ListsTheCoordinatesOfWhatIsNotZero) {
  EXPECT_EQ(Eval(Where{}, {F32({2, 2}, {-0.0, NAN, 3, 0})}, kLong), I64({2, 2}, {0, 1, 1, 0}));
  EXPECT_EQ(Eval(Where{}, {Ints({0, 0})}, kLong), I64({0, 1}, {}));
}

TEST(Unique, KeepsTheOrderOfAppearance) {
  EXPECT_EQ(EvalMany(Unique{}, {Ints({5, -2, 5, 9, -2})}, {kInt, kLong}),
            std::vector({Ints({5, -2, 9}), I64({5}, {0, 1, 0, 2, 1})}));
}

TEST(TopK, PutsNanFirstAndTiesInIndexOrder) {
  EXPECT_EQ(EvalMany(TopKV2{}, {F32({2, 4}, {-3, 2, -1, 2, 0, NAN, INFINITY, 0}), Scalar(3)},
                     {kFloat, kInt})[1],
            I32({2, 3}, {1, 3, 2, 1, 2, 0}));
  EXPECT_THAT(Refusal(TopKV2{}, {Counting({2}), Scalar(3)}, {kFloat, kInt}),
              HasSubstr("cannot take the top 3"));
}

TEST(Bucketize, PutsABoundaryInTheBucketAboveIt) {
  EXPECT_EQ(Eval(Bucketize{{1, 3}}, {Ints({0, 1, 2, 3})}), Ints({0, 1, 1, 2}));
  EXPECT_THAT(Refusal(Bucketize{{3, 1}}, {Ints({0})}, {kInt}), HasSubstr("ascending"));
}

TEST(Segments, CombineRowsWithTheSameId) {
  EXPECT_EQ(EvalBothWays(SegmentSum{}, {Counting({3}), Ints({0, 0, 2})}), F32({3}, {3, 0, 3}));
  const std::vector<Value> inputs = {Ints({2, 3, 4}), Ints({1, -1, 1}), Scalar(2)};
  EXPECT_EQ(Eval(UnsortedSegmentSum{}, inputs), Ints({0, 6}));
  EXPECT_EQ(Eval(UnsortedSegmentProd{}, inputs), Ints({1, 8}));
  EXPECT_EQ(Eval(UnsortedSegmentMin{}, inputs), Ints({INT32_MAX, 2}));
  EXPECT_EQ(Eval(UnsortedSegmentMax{}, inputs), Ints({INT32_MIN, 4}));
}

TEST(Matrix, DiagonalsAreMadeReplacedAndKept) {
  EXPECT_EQ(Eval(MatrixDiag{}, {Counting({2})}), F32({2, 2}, {1, 0, 0, 2}));
  EXPECT_EQ(Eval(MatrixSetDiag{}, {Counting({3, 2}), F32({2}, {8, 9})}),
            F32({3, 2}, {8, 2, 3, 9, 5, 6}));
  EXPECT_EQ(Eval(MatrixBandPart{}, {Counting({3, 2}), Scalar(0), Scalar(-1)}),
            F32({3, 2}, {1, 2, 0, 4, 0, 0}));
}

TEST(Einsum, ContractsTracesAndBroadcasts) {
  const Value matrix = Counting({2, 2});
  EXPECT_EQ(Eval(Einsum{"ij,jk->ki"}, {matrix, matrix}), F32({2, 2}, {7, 15, 10, 22}));
  EXPECT_EQ(Eval(Einsum{"ii->"}, {matrix}), F32({}, {5}));
  EXPECT_EQ(Eval(Einsum{"...i, ...i -> ..."}, {Counting({2, 1, 2}), matrix}),
            F32({2, 2}, {5, 11, 11, 25}));
  EXPECT_THAT(Refusal(Einsum{"ij,j->i"}, {matrix, Counting({3})}),
              HasSubstr("the equation needs 2"));
  EXPECT_THAT(Refusal(Einsum{"ij->k"}, {matrix}), HasSubstr("'k' is repeated, or in no input"));
}

}  // namespace
}  // namespace circlet::test
