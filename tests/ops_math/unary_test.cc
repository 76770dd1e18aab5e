#include "ops/math/unary.h"

#include "common.h"
#include "ops/math/conversion.h"
#include "ops/math/fixed_math.h"

namespace circlet::test {
namespace {

TEST(Unary, HoldsAtExtremeArguments) {
  const Value x = Floats({-1500, 1500, -INFINITY, INFINITY, NAN});
  EXPECT_THAT(Eval(Logistic{}, {x}), IsNear(Floats({0, 1, 0, 1, NAN})));
  EXPECT_THAT(Eval(Tanh{}, {x}), IsNear(Floats({-1, 1, -1, 1, NAN})));
  EXPECT_THAT(Eval(Erf{}, {x}), IsNear(Floats({-1, 1, -1, 1, NAN})));
  EXPECT_THAT(Eval(Exp{}, {x}), IsNear(Floats({0, INFINITY, 0, INFINITY, NAN})));
  EXPECT_THAT(Eval(Elu{}, {x}), IsNear(Floats({-1, 1500, -1, INFINITY, NAN})));
  EXPECT_THAT(Eval(Relu6{}, {x}), IsNear(Floats({0, 6, 0, 6, NAN})));
  for (const bool approximate : {false, true}) {
    EXPECT_THAT(Eval(Gelu{.approximate = approximate}, {x}),
                IsNear(Floats({0, 1500, 0, INFINITY, NAN})));
  }
  EXPECT_THAT(Eval(Cos{}, {Floats({1e10, INFINITY})}), IsNear(Floats({0.87311962, NAN})));
  EXPECT_THAT(Eval(Sin{}, {Floats({1e10})}), IsNear(Floats({-0.48750603})));
  EXPECT_THAT(Eval(Log{}, {Floats({0, -1, 1})}), IsNear(Floats({-INFINITY, NAN, 0})));
  EXPECT_THAT(Eval(Rsqrt{}, {Floats({0, -1, 4})}), IsNear(Floats({INFINITY, NAN, 0.5})));
}

TEST(Unary, RoundsTiesToEven) {
  EXPECT_EQ(Eval(Round{}, {Floats({0.5, 1.5, 2.5, -1.5, 1e20})}), Floats({0, 2, 2, -2, 1e20}));
}

TEST(Unary, PlainIntegersWrap) {
  EXPECT_EQ(Eval(Abs{}, {Ints({-3, 3, INT32_MIN})}), Ints({3, 3, INT32_MIN}));
  EXPECT_EQ(Eval(Neg{}, {Ints({-3, INT32_MIN})}), Ints({3, INT32_MIN}));
  EXPECT_EQ(Eval(Sign{}, {Ints({-3, 0, 9})}), Ints({-1, 0, 1}));
  EXPECT_THAT(Refusal(Tanh{}, {Vector(kInt8, {1})}), HasSubstr("no quantization parameters"));
}

TEST(Unary, TakesComplexNumbersApart) {
  const Value z = {Type(kComplex64, {1}), Floats({3, -4}).bytes};
  EXPECT_EQ(Eval(RealPart{}, {z}, Type(kFloat32)), Floats({3}));
  EXPECT_EQ(Eval(ImagPart{}, {z}, Type(kFloat32)), Floats({-4}));
  EXPECT_EQ(Eval(ComplexAbs{}, {z}, Type(kFloat32)), Floats({5}));
}

// The most that `op` on quantized values is from its formula, in steps, over inputs in [from, 4).
template <typename T>
double WorstError(const T& op, DataType type, double from) {
  const Range<int32_t> range = RangeOf(type);
  const int32_t middle = (range.min + range.max + 1) / 2;
  const float scale = 4.0f / static_cast<float>(range.max + 1 - middle);
  std::vector<double> steps;
  for (int i = 0; i < 100; ++i)
    steps.push_back(middle + std::round((from + (4 - from) * i / 100) / scale));
  const Value y = Eval(op, {Quantized(type, scale, middle, steps)});
  double worst = 0;
  for (int i = 0; i < 100; ++i) {
    const double exact = op(static_cast<float>(steps[i] - middle) * scale) / scale + middle;
    worst = std::max(worst, std::abs(y.At(i) - std::clamp<double>(exact, range.min, range.max)));
  }
  return worst;
}

template <typename... Ops>
void ExpectNearFormulas(double from, const Ops&... ops) {
  for (const DataType type : {kInt8, kUint8, kInt16}) {
    const std::vector<double> errors = {WorstError(ops, type, from)...};
    EXPECT_THAT(errors, ::testing::Each(::testing::Le(2))) << ToString(type);
  }
}

TEST(Unary, QuantizedFormsFollowTheFormula) {
  ExpectNearFormulas(-4, Abs{}, Neg{}, Relu{}, Relu6{}, ReluN1To1{}, Relu0To1{},
                     LeakyRelu{.alpha = 0.3f}, Elu{}, Logistic{}, Tanh{}, HardSwish{}, Gelu{},
                     Sin{});
  ExpectNearFormulas(1.5, Exp{}, Log{}, Sqrt{}, Rsqrt{});
}

TEST(Unary, QuantizedFormsSaturate) {
  const Value x = Quantized(kInt8, 8, 0, {-128, 0, 127});
  EXPECT_EQ(Eval(Exp{}, {x}, Type(kInt8, {}, 1, 0)), Vector(kInt8, {0, 1, 127}));
  EXPECT_EQ(Eval(Rsqrt{}, {x}, Type(kInt8, {}, 1, 0)), Vector(kInt8, {127, 127, 0}));
  const Value wide = Quantized(kInt16, 1e30, 0, {-32768, -1, 0, 1});
  const TensorType q15 = Type(kInt16, {}, 0x1p-15, 0);
  EXPECT_EQ(Eval(Tanh{}, {wide}, q15), Vector(kInt16, {-32767, -32767, 0, 32767}));
  EXPECT_EQ(Eval(Logistic{}, {wide}, q15), Vector(kInt16, {1, 1, 16384, 32767}));
}

TEST(Unary, Int16TablesRoundAsTflitesArmBuildsDo) {
  const Value x = Quantized(kInt16, 0.00017556027f, 0, {1518});
  EXPECT_EQ(Eval(Rsqrt{}, {x}, Type(kInt16, {}, 7.863912e-05f, 0)), Vector(kInt16, {24639}));
}

double Real(Multiplier multiplier) {
  return std::ldexp(multiplier.mantissa, multiplier.shift - 31);
}

TEST(FixedMath, Int16FunctionsAreCloseEverywhere) {
  for (int x = INT16_MIN; x <= INT16_MAX; x += 15) {
    const double tanh = 32768 * std::tanh(x / 4096.0);
    const double logistic = 32768 / (1 + std::exp(-x / 4096.0));
    ASSERT_NEAR(TanhByTable(3 * x), tanh, 2) << x;
    ASSERT_NEAR(LogisticByTable(3 * x), logistic, 2) << x;
    // Newton's steps leave two bits unused.
    ASSERT_NEAR(TanhQ15(static_cast<int16_t>(x), 3), tanh, 16) << x;
    ASSERT_NEAR(LogisticQ15(static_cast<int16_t>(x), 3), logistic, 8) << x;
  }
}

TEST(FixedMath, Int32FunctionsAreCloseEverywhere) {
  for (int64_t wide = 2; wide <= INT32_MAX; wide += wide / 7 + 1) {
    const auto x = static_cast<int32_t>(wide);
    ASSERT_NEAR(Real(Reciprocal(x)) * x, 1, 1e-8) << x;
    ASSERT_NEAR(Real(InverseSqrt(x)) * std::sqrt(x), 1, 1e-5) << x;
    ASSERT_NEAR(ExpOfNegativeQ31(-x, 5) * 0x1p-31, std::exp(-x * 0x1p-26), 1e-6) << x;
    if (x < 1 << 19) continue;
    ASSERT_NEAR(LogQ26(x) * 0x1p-26, std::log(x * 0x1p-19), 1e-6) << x;
  }
}

TEST(Cast, IsDefinedForEveryValue) {
  const Value x = Floats({-1.9, 300, 1e20, -INFINITY, NAN});
  EXPECT_EQ(Eval(Cast{}, {x}, Type(kInt32)), Ints({-1, 300, INT32_MAX, INT32_MIN, 0}));
  EXPECT_EQ(Eval(Cast{}, {x}, Type(kUint8)), Vector(kUint8, {255, 44, 255, 0, 0}));
  EXPECT_EQ(Eval(Cast{}, {Floats({0, 0.1, NAN})}, Type(kBool)), Bools({0, 1, 1}));
  EXPECT_EQ(Eval(Cast{}, {Ints({257, -1})}, Type(kInt8)), Vector(kInt8, {1, -1}));
}

TEST(Cast, KeepsAllBitsOfLongTensorsOfWideIntegers) {
  Rng rng(1);
  Value x = Zeros(Type(kInt64, {700}));
  for (std::byte& byte : x.bytes) byte = static_cast<std::byte>(rng.Next());
  EXPECT_EQ(Eval(Cast{}, {x}, Type(kUint64)).bytes, x.bytes);
}

TEST(Quantize, RoundsTiesAwayFromZeroAndSaturates) {
  EXPECT_EQ(
      Eval(Quantize{}, {Floats({0.25, -0.25, 1e30, -INFINITY, NAN})}, Type(kInt8, {}, 0.5, 3)),
      Vector(kInt8, {4, 2, 127, -128, 3}));
  EXPECT_EQ(Eval(Quantize{}, {Quantized(kInt8, 1, 0, {-128, 2, 127})}, Type(kUint8, {}, 0.5, 100)),
            Vector(kUint8, {0, 104, 255}));
}

TEST(Quantize, UsesEachChannelsScale) {
  const TensorType type = PerChannel(kInt8, {2, 2}, {1, 0.5}, 1);
  EXPECT_EQ(Eval(Quantize{}, {F32({2, 2}, {1, 1, 3, 3})}, type), Make(type, {1, 2, 3, 6}));
  EXPECT_EQ(Eval(Dequantize{}, {Make(type, {1, 2, 3, 6})}, Type(kFloat32)),
            F32({2, 2}, {1, 1, 3, 3}));
  EXPECT_THAT(Refusal(Quantize{}, {F32({1, 3}, {1, 2, 3})}, type), HasSubstr("2 scales"));
}

TEST(Dequantize, ReadsHalvesAndNibbles) {
  EXPECT_EQ(Eval(Dequantize{}, {Vector(kFloat16, {1.5, -2})}, Type(kFloat32)), Floats({1.5, -2}));
  const Value nibbles = {Type(kInt4, {3}, 0.5, 0), {std::byte{0x87}, std::byte{0x0f}}};
  EXPECT_EQ(Eval(Dequantize{}, {nibbles}, Type(kFloat32)), Floats({3.5, -4, -0.5}));
}

TEST(FakeQuant, MovesItsGridOntoZero) {
  const Value x = Floats({-5, 0.4, 0.6, 5});
  EXPECT_EQ(Eval(FakeQuant{.min = -0.75, .max = 2.25, .num_bits = 2}, {x}), Floats({-1, 0, 1, 2}));
  EXPECT_EQ(Eval(FakeQuant{.min = -1, .max = 1, .num_bits = 2, .narrow_range = true}, {x}),
            Floats({-1, 0, 1, 1}));
  EXPECT_THAT(Refusal(FakeQuant{.max = 1, .num_bits = 40}, {x}), HasSubstr("num_bits is 40"));
}

TEST(NumericVerify, GivesTheErrorAndFailsBeyondItsTolerance) {
  const std::vector<Value> inputs = {Quantized(kInt8, 0.5, 0, {2, 4}), Floats({1.25, 0})};
  EXPECT_EQ(Eval(NumericVerify{.tolerance = 1}, inputs, Type(kFloat32)), Floats({-0.25, 2}));
  EXPECT_THAT(Refusal(NumericVerify{.tolerance = 1, .log_if_failed = true}, inputs, Type(kFloat32)),
              HasSubstr("element 1 is 2 from its reference"));
}

}  // namespace
}  // namespace circlet::test
