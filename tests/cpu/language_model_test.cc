// Weights in blocks, and the operators of ops/transformer.

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "base/half.h"
#include "cpu/checked_graph.h"
#include "graph/encoding.h"
#include "ops/math/binary.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"
#include "ops/transformer/transformer.h"

namespace circlet::test {
namespace {

using enum DataType;

// Each sum is that of value i times i + 1, as the Python package gguf 0.19 decodes the block.
TEST(Encoding, BlocksDecodeAsTheGgufPackageDecodesThem) {
  const std::pair<uint32_t, double> sums[] = {
      {2, -552.585938}, {3, 6999.02344},       {6, -2016.63281},     {7, 16142.1797},
      {8, -130.5},      {10, -1.82277569e+10}, {11, 2.35597542e+10}, {12, 18372407.4},
      {13, 38195952.8}, {14, 2282.36551},      {20, -8235.77344},    {23, 4052553.12},
  };
  for (const auto& [id, expected] : sums) {
    const DataType type = GgmlType(id).value();
    std::vector<std::byte> block(EncodingOf(type).block_bytes);
    for (size_t i = 0; i < block.size(); ++i)
      block[i] = static_cast<std::byte>((i * i * 7 + i * 37 + 20) % 251);
    std::vector<float> values(EncodingOf(type).block_values);
    DecodeBlocks(type, block.data(), 0, values);
    double sum = 0;
    for (size_t i = 0; i < values.size(); ++i)
      sum += double{values[i]} * static_cast<double>(i + 1);
    EXPECT_NEAR(sum, expected, 1e-7 * std::abs(expected)) << ToString(type);
  }
}

TEST(Encoding, QuantizingMovesAValueByAtMostOneStep) {
  Rng rng(1);
  const std::vector<float> values = Random(Type(kFloat32, {64}), rng).As<float>();
  for (const auto& [type, step] : {std::pair{kGgmlQ8, 1 / 127.0}, std::pair{kGgmlQ4, 1 / 8.0}}) {
    std::vector<std::byte> blocks(ByteSize(type, 64));
    std::vector<float> decoded(64);
    EncodeBlocks(type, values, blocks.data());
    DecodeBlocks(type, blocks.data(), 0, decoded);
    EXPECT_THAT(decoded, testing::Pointwise(testing::FloatNear(step), values));
  }
}

class BlockGraph : public CheckedGraph {
 public:
  using CheckedGraph::CheckedGraph;

  // Random codes, unless `fill` gives their bytes. Their float16 factors have few bits, so that
  // products of factors pack exactly.
  Value Blocks(DataType dtype, const Shape& shape, int block = 32, int zero_point = 0,
               std::optional<uint8_t> fill = {}) {
    Value value = {Type(dtype, shape), std::vector<std::byte>(ByteSize(dtype, shape.elements()))};
    for (std::byte& byte : value.bytes) byte = static_cast<std::byte>(fill.value_or(rng.Next()));
    const auto factor = [&] { return static_cast<float>(rng.Int(-7, 7)) / 4096; };
    if (!kGgmlTypes.Contains(dtype)) {
      Quantization quantization = {{}, std::vector(shape.elements() / block, zero_point), 0, block};
      while (quantization.scales.size() < quantization.zero_points.size())
        quantization.scales.push_back(factor());
      value.type.quantization = std::make_shared<Quantization>(quantization);
      return value;
    }
    const Encoding& encoding = EncodingOf(dtype);
    const int factors = encoding.format.has_minimum ? 2 : 1;
    const int first = encoding.format.group == 16 ? encoding.block_bytes - 2 * factors : 0;
    for (size_t at = first; at < value.bytes.size(); at += encoding.block_bytes) {
      const uint16_t halves[] = {FloatToHalf(factor()), FloatToHalf(factor())};
      std::memcpy(&value.bytes[at], halves, 2 * factors);
    }
    return value;
  }

  // Rows that int8 holds exactly, in groups of 16 or of 32, with a scale that changes along them.
  TensorId ExactRows(int64_t rows, int64_t depth, double size = 1) {
    std::vector<double> values(rows * depth);
    double scale = 0;
    for (size_t i = 0; i < values.size(); ++i) {
      if (i % 32 == 0) scale = size * rng.Pick({0.01, 0.003, 0.05});
      values[i] =
          scale * static_cast<double>(i % 16 == 5 ? rng.Pick({127, -127}) : rng.Int(-127, 127));
    }
    return Given(F32({rows, depth}, values));
  }

  TensorId Product(TensorId input, const Value& weights, TensorId bias = kAbsent) {
    return Add(FullyConnected{}, {input, Constant(weights), bias});
  }
};

TEST(CpuBlocks, EveryFormatIsExactOnRowsThatInt8Holds) {
  BlockGraph g(4);
  for (int type = 0; type < kDataTypeCount; ++type) {
    const auto dtype = static_cast<DataType>(type);
    if (!TypeSet{kGgmlTypes, kInt2, kInt4, kUint4, kInt8}.Contains(dtype)) continue;
    for (const int64_t rows : {1, 3, 7, 19}) {
      const int block = std::max(EncodingOf(dtype).block_values, g.rng.Pick({32, 64, 96}));
      const int64_t depth = block * g.rng.Int(1, block == 256 ? 3 : 9),
                    columns = g.rng.Pick({13, 32, 71});
      const int zero_point = dtype == kUint4  ? g.rng.Pick({8, 3})
                             : dtype == kInt4 ? g.rng.Pick({0, -2})
                                              : 0;
      const TensorId weights = g.Constant(g.Blocks(dtype, {columns, depth}, block, zero_point));
      g.Output(
          g.Add(FullyConnected{.activation = g.rng.Pick({Activation::kNone, Activation::kRelu})},
                {g.ExactRows(rows, depth), weights,
                 g.rng.Chance(0.5) ? g.Weights({columns}, 1) : kAbsent}));
    }
  }
  g.Check(2e-5);
}

// The largest sums that a group can have, which kernels hold in 16 bits or in a float's mantissa.
TEST(CpuBlocks, ExtremeCodesByExtremeRowsDoNotOverflow) {
  BlockGraph g(11);
  for (const DataType dtype : {kGgmlQ4, kGgmlQ4_1, kGgmlQ5_0, kGgmlQ5_1, kGgmlQ6K, kGgmlQ8}) {
    for (const int code : {0x00, 0x7F, 0x80, 0xFF}) {
      const TensorId weights = g.Constant(g.Blocks(dtype, {16, 256}, 32, 0, code));
      for (const int64_t rows : {1, 9}) {
        std::vector<double> values(rows * 256);
        for (size_t i = 0; i < values.size(); ++i) values[i] = i / 256 % 2 == 0 ? 127 : -127;
        g.Output(g.Add(FullyConnected{}, {g.Given(F32({rows, 256}, values)), weights}));
      }
    }
  }
  g.Check(2e-5);
}

TEST(CpuBlocks, ATableThatAProductSharesIsReadFromItsPacking) {
  BlockGraph g(3);
  for (int type = 0; type < kDataTypeCount; ++type) {
    if (!kGgmlTypes.Contains(static_cast<DataType>(type))) continue;
    const TensorId table = g.Constant(g.Blocks(static_cast<DataType>(type), {21, 512}));
    g.Output(g.Add(Gather{}, {table, g.Given(Ints({20, 0, 7}))}, Type(kFloat32)));
    g.Output(g.Add(FullyConnected{}, {g.ExactRows(1, 512), table}));
  }
  g.Check(2e-5);
}

// An input moves by at most half a step of its group, which is 1/254 of the group's largest.
TEST(CpuBlocks, AnOutlierCostsOnlyItsOwnGroupPrecision) {
  BlockGraph g(5);
  const Value weights = g.Blocks(kGgmlQ8, {16, 256});
  g.Output(g.Product(g.Input(Type(kFloat32, {1, 256})), weights));
  Value input = Random(Type(kFloat32, {1, 256}), g.rng);
  const float outlier = 40;
  std::memcpy(input.bytes.data(), &outlier, sizeof(outlier));
  const Value exact = RunModel(g.Build(), {input})[0],
              actual = RunModel(g.Build(), {input}, On("cpu"))[0];
  for (int column = 0; column < 16; ++column) {
    std::vector<float> decoded(256);
    DecodeBlocks(kGgmlQ8, weights.bytes.data(), column * 256, decoded);
    double bound = 0;
    for (int k = 0; k < 256; ++k) bound += std::abs(decoded[k]) * (k < 32 ? outlier : 1) / 254;
    EXPECT_NEAR(actual.At(column), exact.At(column), bound);
  }
}

// Each row is tested alone, since the tolerance is relative to an output's largest value.
TEST(CpuBlocks, RowsKeepTheirPrecisionAtAnyMagnitudeAndANanStaysInItsRow) {
  BlockGraph g(9);
  for (const DataType dtype : {kGgmlQ4, kGgmlQ8}) {
    const Value weights = g.Blocks(dtype, {40, 544});
    for (const double size : {0.0, 1e-25, 1.0, 1e25})
      g.Output(g.Product(g.ExactRows(1, 544, size), weights));
    std::vector<double> rows(2 * 544, 1);
    rows[530] = NAN;
    g.Output(g.Product(g.Given(F32({2, 544}, rows)), weights));
  }
  g.Check(2e-6);
}

TEST(CpuBlocks, ProductsOfOneInputShareAStepWithTheirGateAndResidual) {
  for (const int64_t rows : {1, 21}) {
    BlockGraph g(6);
    const TensorId x = g.ExactRows(rows, 96);
    const TensorId gate = g.Product(x, g.Blocks(kGgmlQ4, {41, 96}), g.Weights({41}, 1));
    const TensorId other = g.Product(x, g.Blocks(kGgmlQ5_1, {50, 96}));
    const TensorId up = g.Product(x, g.Blocks(kGgmlQ4, {41, 96}));
    g.Output(
        g.Add(GatedProduct{rows == 1 ? GatedProduct::Gate::kSilu : GatedProduct::Gate::kGeluTanh},
              {gate, up}));
    g.Output(g.Add(circlet::Add{}, {g.Noise({rows, 50}), other}));
    EXPECT_THAT(g.Steps(), testing::ElementsAre("cpu:block_product"));
    g.Check(2e-5);
  }
}

TEST(Rotary, TurnsPairsAndCopiesTheRest) {
  const std::vector<Value> inputs = {F32({1, 1, 5}, {1, 2, 3, 4, 5}), F32({1, 2}, {0, 1}),
                                     F32({1, 2}, {1, 0})};
  EXPECT_EQ(Eval(Rotary{}, inputs), F32({1, 1, 5}, {-3, 2, 1, 4, 5}));
  EXPECT_EQ(Eval(Rotary{.interleaved = true}, inputs), F32({1, 1, 5}, {-2, 1, 3, 4, 5}));
}

TEST(CpuTransformerOperators, RotaryAndGate) {
  CheckedGraph g(7);
  for (const int64_t pairs : {3, 16, 37}) {
    for (const bool interleaved : {false, true}) {
      g.Output(g.Add(Rotary{interleaved}, {g.Noise({2, 5, 3, 2 * pairs + g.rng.Int(0, 3)}),
                                           g.Noise({5, pairs}), g.Noise({5, pairs})}));
    }
    const auto gate = static_cast<GatedProduct::Gate>(pairs % 3 + pairs / 37);
    g.Output(g.Add(GatedProduct{gate}, {g.Noise({3, pairs}, 6), g.Noise({3, pairs})}));
  }
  g.Check(1e-5);
}

struct AttentionCase {
  CachedAttention op;
  int64_t tokens, stored, position, heads, key_heads, depth;

  Shape CacheShape() const {
    return CachedAttention::CacheShape(position + stored, key_heads, depth);
  }
  std::vector<TensorId> AddTo(GraphBuilder& g, const std::vector<TensorId>& inputs) const {
    return g.AddMany(op, inputs, {Type(kFloat32), Type(kFloat16)});
  }
  // What lies beyond the position is NaN, which must have no effect.
  std::vector<Value> Inputs(Rng& rng) const {
    const Shape shape = CacheShape();
    constexpr int64_t kPage = CachedAttention::kPage;
    Value cache = Zeros(Type(kFloat16, shape));
    for (int64_t i = 0; i < shape.elements(); ++i) {
      const int64_t place = i % shape[3], matrix = i / shape[3];
      const int64_t at =
          matrix / (2 * key_heads) * kPage + (matrix % 2 == 0 ? place % kPage : place / depth);
      const uint16_t half = FloatToHalf(at < position ? rng.Real(-1, 1) : NAN);
      std::memcpy(&cache.bytes[2 * i], &half, sizeof(half));
    }
    const TensorType keys = Type(kFloat32, {stored, key_heads, depth});
    return {Random(Type(kFloat32, {tokens, heads, depth}), rng), Random(keys, rng),
            Random(keys, rng), Ints({position}), cache};
  }
  Model Build(const std::vector<Value>& values) const {
    GraphBuilder g;
    std::vector<TensorId> inputs;
    for (const Value& value : values) inputs.push_back(g.Input(value.type));
    for (const TensorId output : AddTo(g, inputs)) g.Output(output);
    return g.Build();
  }
};

TEST(CachedAttention, AveragesTheValuesInItsWindowWhenAllScoresAreEqual) {
  const AttentionCase test = {{.window = 2}, 3, 3, 0, 1, 1, 1};
  std::vector<Value> inputs = {F32({3, 1, 1}, {0, 0, 0}), F32({3, 1, 1}, {1, 2, 3}),
                               F32({3, 1, 1}, {2, 4, 8}), Ints({0}),
                               Zeros(Type(kFloat16, test.CacheShape()))};
  EXPECT_EQ(RunModel(test.Build(inputs), inputs)[0], F32({3, 1, 1}, {2, 3, 6}));
  inputs[3] = Ints({62});
  EXPECT_THAT(ErrorOf([&] { RunModel(test.Build(inputs), inputs); }),
              testing::HasSubstr("3 positions from 62 on do not fit a cache of 64"));
}

TEST(CpuTransformerOperators, CachedAttentionAgreesWithRef) {
  Rng rng(8);
  const AttentionCase cases[] = {
      {{0.3f}, 1, 1, 0, 3, 1, 16},       {{0.5f}, 1, 1, 600, 8, 1, 80},
      {{0.5f}, 23, 23, 245, 6, 2, 64},   {{1, 40}, 70, 70, 270, 2, 2, 32},
      {{2, 3, 5}, 9, 20, 242, 2, 1, 16}, {{0.2f, 300}, 1, 5, 700, 4, 2, 48}};
  for (const AttentionCase& test : cases) {
    const std::vector<Value> inputs = test.Inputs(rng);
    const Model model = test.Build(inputs);
    EXPECT_EQ(NodesByBackend(model, On("cpu")).count("ref"), 0);
    EXPECT_EQ(DifferenceOnEveryIsa(model, inputs, 1e-5), "") << "at position " << test.position;
  }
}

// Speculation and the reuse of a prefix rest on this.
TEST(CpuTransformerOperators, ATokenGetsTheSameBitsAloneAndInABatch) {
  BlockGraph g(10);
  const auto last_row = [](const Value& value) {
    const Shape shape = value.type.shape.With(0, 1);
    return Value{Type(kFloat32, shape),
                 {value.bytes.end() - 4 * shape.elements(), value.bytes.end()}};
  };
  const AttentionCase batch = {{0.4f, 500}, 14, 14, 600, 6, 2, 32};
  std::vector<Value> inputs = batch.Inputs(g.rng);
  const std::vector<Value> together = RunModel(batch.Build(inputs), inputs, On("cpu"));
  inputs = {last_row(inputs[0]), last_row(inputs[1]), last_row(inputs[2]), Ints({613}),
            together[1]};
  EXPECT_EQ(RunModel(batch.Build(inputs), inputs, On("cpu", 2))[0], last_row(together[0]));

  for (const DataType dtype : {kGgmlQ4, kGgmlQ4K, kGgmlQ6K}) {
    const Value weights = g.Blocks(dtype, {40, 512});
    const auto multiply = [&](const Value& rows) {
      BlockGraph product(0);
      product.Output(product.Product(product.Input(rows.type), weights));
      return RunModel(product.Build(), {rows}, On("cpu"))[0];
    };
    for (const int64_t count : {5, 17}) {
      const Value rows = Random(Type(kFloat32, {count, 512}), g.rng);
      EXPECT_EQ(multiply(last_row(rows)), last_row(multiply(rows)));
    }
  }
}

}  // namespace
}  // namespace circlet::test
