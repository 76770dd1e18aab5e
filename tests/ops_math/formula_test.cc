// Cases in which TFLite's kernels do not give an operator's formula, or have no kernel for its
// type.

#include <cmath>
#include <string>
#include <vector>

#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/search.h"
#include "ops_math/common.h"

namespace circlet::test {
namespace {

class Formula : public testing::TestWithParam<const char*> {
 protected:
  // The first input is the model's, and the others are constants.
  static Value Run(const Op& op, const std::vector<Value>& operands, const TensorType& output) {
    GraphBuilder g;
    std::vector<TensorId> ids = {g.Input(operands[0].type)};
    for (size_t i = 1; i < operands.size(); ++i) ids.push_back(g.Constant(operands[i]));
    g.Output(g.Add(op, ids, output));
    return RunModel(g.Build(), {operands[0]}, On(GetParam()))[0];
  }

  static std::vector<double> Values(const Op& op, const std::vector<Value>& operands,
                                    const TensorType& output) {
    const Value result = Run(op, operands, output);
    std::vector<double> values(result.type.elements());
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = result.At(i);
    return values;
  }
};

using testing::ElementsAre;

TensorType Int8(float scale, int32_t zero_point = 0) { return Type(kInt8, {}, scale, zero_point); }

TEST_P(Formula, MovedValuesTakeTheOutputsQuantization) {
  const Value x = Quantized(kInt8, 0.5, 0, {2, -8, 100});
  const TensorType output = Int8(1, 10);
  EXPECT_THAT(Values(Reshape{}, {x, Ints({3, 1})}, output), ElementsAre(11, 6, 60));
  EXPECT_THAT(Values(Gather{}, {x, Ints({2, 0})}, output), ElementsAre(60, 11));
  EXPECT_THAT(Values(Pad{}, {x, I32({1, 2}, {1, 0})}, output), ElementsAre(10, 11, 6, 60));
  EXPECT_THAT(Values(ReduceMin{}, {x, Ints({0})}, output), ElementsAre(6));
  EXPECT_THAT(Values(Maximum{}, {x, Quantized(kInt8, 2, 1, {2})}, output), ElementsAre(12, 12, 60));
}

TEST_P(Formula, PoolsRoundOnceToTheOutputsQuantization) {
  const Value row = Make(Type(kInt8, {1, 1, 3, 1}, 1, 0), {1, 2, -7});
  const Pool2D pair = {
      .window = {.padding = Padding::kValid}, .filter_height = 1, .filter_width = 2};
  EXPECT_THAT(Values(AveragePool2D{pair}, {row}, Int8(0.25, 1)), ElementsAre(7, -9));
  EXPECT_THAT(Values(MaxPool2D{pair}, {row}, Int8(0.25, 1)), ElementsAre(9, 9));
}

TEST_P(Formula, OperatorsOnPlainIntegersHonourScales) {
  const Value x = Quantized(kInt8, 0.5, 4, {4, 11, -3});  // 0, 3.5, -3.5
  EXPECT_THAT(Values(FloorDiv{}, {x, Quantized(kInt8, 1, 0, {2})}, Int8(1)), ElementsAre(0, 1, -2));
  EXPECT_THAT(Values(StablehloAdd{}, {x, x}, x.type), ElementsAre(4, 18, -10));
  EXPECT_THAT(Values(Where{}, {x}, Type(kInt64)), ElementsAre(1, 2));
}

TEST_P(Formula, ComparisonsTellNeighboursApartAtSmallScales) {
  EXPECT_THAT(
      Values(Less{}, {Quantized(kInt8, 1e-4f, 0, {4, 5, 6}), Quantized(kInt8, 1e-4f, 0, {5})},
             Type(kBool)),
      ElementsAre(1, 0, 0));
}

TEST_P(Formula, ATinyOutputScaleSaturates) {
  for (const DataType type : {kInt8, kInt16}) {
    const Range<int32_t> range = RangeOf(type);
    const auto saturated = ElementsAre(range.max, 0, range.min);
    const Value x = Quantized(type, 1, 0, {100, 0, -3});
    const Value zero = Quantized(type, 1, 0, {0}), one = Quantized(type, 1, 0, {1});
    for (const float scale : {0x1p-26f, 7.8e-9f, 0x1p-32f, 0x1p-97f, 3.6e-43f, 0.0f}) {
      SCOPED_TRACE(Format("{} at scale {}", type, scale));
      const TensorType output = Type(type, {}, scale, 0);
      EXPECT_THAT(Values(Mul{}, {x, one}, output), saturated);
      EXPECT_THAT(Values(Sub{}, {x, zero}, output), saturated);
      EXPECT_THAT(Values(Quantize{}, {x}, output), saturated);
      EXPECT_THAT(Values(LeakyRelu{.alpha = 0.5}, {x}, output), saturated);
      EXPECT_THAT(Values(Mean{}, {Make(Type(type, {3, 1}, 1, 0), {100, 0, -3}), Ints({1})}, output),
                  saturated);
      EXPECT_THAT(Values(FullyConnected{}, {x, Make(Type(kInt8, {1, 1}, 1, 0), {1})}, output),
                  saturated);
    }
  }
}

TEST_P(Formula, AnInputScaleOfZeroMeansZeros) {
  const Value dead = Quantized(kInt16, 0, 0, {7, -7});
  const TensorType halves = Type(kInt16, {}, 0.5, 0);
  EXPECT_THAT(Values(Add{}, {dead, Quantized(kInt16, 1, 0, {3})}, halves), ElementsAre(6, 6));
  EXPECT_THAT(Values(Logistic{}, {dead}, halves), ElementsAre(1, 1));
  EXPECT_THAT(Values(Concatenation{}, {dead, Quantized(kInt16, 1, 0, {3})}, halves),
              ElementsAre(0, 0, 6));
}

TEST_P(Formula, MaximaAndMinimaKeepNanWhereverItIs) {
  for (const int64_t length : {2, 5, 37, 150}) {
    std::vector<double> values(length * length, 1), places(length);
    for (int64_t i = 0; i < length; ++i) {
      values[i * length + i] = NAN;
      places[i] = static_cast<double>(i);
    }
    const Value x = F32({length, length}, values);
    const Value nans = Floats(std::vector<double>(length, NAN));
    for (const int axis : {0, 1}) {
      EXPECT_THAT(Run(ReduceMax{}, {x, Ints({axis})}, x.type), IsNear(nans));
      EXPECT_THAT(Run(ReduceMin{}, {x, Ints({axis})}, x.type), IsNear(nans));
      EXPECT_EQ(Values(ArgMax{}, {x, Ints({axis})}, Type(kInt32)), places);
      EXPECT_EQ(Values(ArgMin{}, {x, Ints({axis})}, Type(kInt32)), places);
    }
    EXPECT_THAT(Run(Maximum{}, {x, Floats({0})}, x.type), IsNear(x));
    EXPECT_THAT(Run(Minimum{}, {Floats({2}), x}, x.type), IsNear(x));
    const MaxPool2D column = {{.window = {.padding = Padding::kValid},
                               .filter_height = static_cast<int32_t>(length),
                               .filter_width = 1}};
    EXPECT_THAT(Run(column, {F32({1, length, 1, length}, values)}, x.type).As<float>(),
                testing::Each(testing::IsNan()));
  }
}

TEST_P(Formula, AProductDoesNotOverflowOnTheWay) {
  std::vector<double> alternating(64, 0x1p40), sorted(64, 0x1p20);
  for (int i = 0; i < 32; ++i) {
    alternating[2 * i] = 0x1p-40;
    sorted[32 + i] = 0x1p-20;
  }
  for (const std::vector<double>& factors : {alternating, sorted}) {
    EXPECT_THAT(Values(ReduceProd{}, {Floats(factors), Ints({0})}, Type(kFloat32)), ElementsAre(1));
  }
}

TEST_P(Formula, StablehloArithmeticOnBoolIsLogic) {
  const std::vector<Value> both = {Bools({0, 0, 1, 1}), Bools({0, 1, 0, 1})};
  EXPECT_THAT(Values(StablehloAdd{}, both, Type(kBool)), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(Values(StablehloMaximum{}, both, Type(kBool)), ElementsAre(0, 1, 1, 1));
  EXPECT_THAT(Values(StablehloMultiply{}, both, Type(kBool)), ElementsAre(0, 0, 0, 1));
  EXPECT_THAT(Values(StablehloMinimum{}, both, Type(kBool)), ElementsAre(0, 0, 0, 1));
}

TEST_P(Formula, SixteenBitFloatsAreComputedInFloat32) {
  for (const DataType type : {kFloat16, kBFloat16}) {
    const auto make = [&](const Shape& shape, const std::vector<double>& values) {
      return Make(Type(type, shape), values);
    };
    GraphBuilder g;
    const TensorId product = g.Add(
        FullyConnected{}, {g.Input(Type(type, {1, 2})), g.Constant(make({2, 2}, {1, 2, 4, 0.5})),
                           g.Constant(make({2}, {0, -1}))});
    const TensorId column = g.Add(Reshape{}, {product, g.Constant(Ints({2}))});
    g.Output(column);
    g.Output(g.Add(Softmax{.beta = 1}, {g.Add(Add{}, {column, g.Constant(make({2}, {0, 1}))})}));
    g.Output(g.Add(Less{}, {column, g.Constant(make({}, {5}))}, Type(kBool)));
    EXPECT_EQ(RunModel(g.Build(), {make({1, 2}, {1, 2})}, On(GetParam())),
              std::vector({make({2}, {5, 4}), make({2}, {0.5, 0.5}), Bools({0, 1})}));
    EXPECT_THAT(Values(Dequantize{}, {Quantized(kInt8, 0.5, 1, {4})}, Type(type)),
                ElementsAre(1.5));
    EXPECT_THAT(Values(Quantize{}, {make({1}, {1.5})}, Int8(0.5)), ElementsAre(3));
  }
}

TEST_P(Formula, TwoBitWeightsAreReadByEveryOperatorThatTakesThem) {
  // Rows {1, -2, -1} and {0, 1, 1}, the second of which starts within a byte.
  const Value table = {PerChannel(kInt2, {2, 3}, {1, 0.5}, 0), {std::byte{0x39}, std::byte{0x05}}};
  EXPECT_THAT(Values(Dequantize{}, {table}, Type(kFloat32)), ElementsAre(1, -2, -1, 0, 0.5, 0.5));
  EXPECT_THAT(Values(EmbeddingLookup{}, {Ints({1, 0}), table}, Type(kFloat32)),
              ElementsAre(0, 0.5, 0.5, 1, -2, -1));
  EXPECT_THAT(Values(FullyConnected{}, {Quantized(kInt8, 1, 0, {10, 2, 4}), table}, Int8(1)),
              ElementsAre(2, 3));
  EXPECT_THAT(Run(FullyConnected{}, {Floats({127, 0, 0}), table}, Type(kFloat32)),
              IsNear(F32({1, 2}, {127, 0})));
}

TEST_P(Formula, QuantizeWritesFourBits) {
  const TensorType nibbles = Type(kInt4, {3}, 0.5, 0);
  const Value expected = {nibbles, {std::byte{0x83}, std::byte{0x07}}};
  EXPECT_EQ(Run(Quantize{}, {Floats({1.5, -9, 9})}, nibbles), expected);
  EXPECT_EQ(Run(Quantize{}, {Quantized(kInt8, 0.25, 0, {6, -36, 36})}, nibbles), expected);
}

INSTANTIATE_TEST_SUITE_P(, Formula, testing::Values("ref", "cpu"),
                         [](const auto& info) { return std::string(info.param); });

}  // namespace
}  // namespace circlet::test
