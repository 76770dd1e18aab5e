// Convolutions, pools and resizing.

#include <gmock/gmock.h>

#include <cmath>

#include "ops/nn/conv.h"
#include "ops/nn/conv3d.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"
#include "support/run.h"

namespace circlet::test {
namespace {

using enum DataType;
using testing::HasSubstr;

const Window kValid = {.padding = Padding::kValid};

Value Row(const std::vector<double>& values) { return F32({1, 1, std::ssize(values), 1}, values); }

Value Row(DataType type, const std::vector<double>& values) {
  return Make(Type(type, {1, 1, std::ssize(values), 1}, 1, 0), values);
}

std::string Refusal(const Op& op, const std::vector<Value>& inputs) {
  return ErrorOf([&] { Eval(op, inputs); });
}

TEST(Conv2D, PutsTheOddPixelOfSamePaddingAfterTheImage) {
  EXPECT_EQ(Eval(Conv2D{}, {Row({1, 2, 3}), Row({10, 1})}), Row({12, 23, 30}));
}

TEST(Conv2D, Dilates) {
  const Conv2D op = {.window = {.padding = Padding::kValid, .dilation_w = 2}};
  EXPECT_EQ(Eval(op, {Row({1, 2, 3, 4}), Row({10, 1})}), Row({13, 24}));
}

TEST(Conv2D, TakesExplicitPadding) {
  const Conv2D op = {.window = {.stride_w = 2, .explicit_padding = {0, 0, 3, 0}}};
  EXPECT_EQ(Eval(op, {Row({1, 2, 3}), Row({10, 1}), F32({1}, {100})}), Row({100, 101, 123}));
}

TEST(Conv2D, GivesEachGroupItsOwnChannels) {
  EXPECT_EQ(Eval(Conv2D{}, {F32({1, 1, 1, 4}, {1, 2, 3, 4}), F32({2, 1, 1, 2}, {10, 1, 10, 1})}),
            F32({1, 1, 1, 2}, {12, 34}));
}

TEST(Conv2D, SkipsTheTapsOfAHugeDilation) {
  const Conv2D op = {.window = {.dilation_w = 1'000'000'000}};
  EXPECT_EQ(Eval(op, {Row({1, 2}), Row({5, 7, 9})}), Row({7, 14}));
}

TEST(Conv2D, TakesAZeroPointForEachChannel) {
  TensorType weights = Type(kUint8, {2, 1, 1, 1});
  weights.quantization = std::make_shared<Quantization>(Quantization{{1, 0.5}, {100, 10}});
  const TensorType output = Type(kUint8, {1, 1, 1, 2}, 1, 50);
  EXPECT_EQ(
      Eval(Conv2D{}, {Make(Type(kUint8, {1, 1, 1, 1}, 1, 128), {132}), Make(weights, {97, 16})},
           output),
      Make(output, {50 + 4 * -3, 50 + 4 * 3}));
}

TEST(Conv2D, RefusesMalformedNodes) {
  const Value x = Row({1, 2, 3});
  EXPECT_THAT(Refusal(Conv2D{.window = {.stride_w = 0}}, {x, x}), HasSubstr("stride 0"));
  EXPECT_THAT(Refusal(Conv2D{.window = {.dilation_h = -1}}, {x, x}), HasSubstr("dilation -1"));
  EXPECT_THAT(Refusal(Conv2D{.window = {.dilation_w = INT32_MAX}}, {x, x}), HasSubstr("too large"));
  EXPECT_THAT(Refusal(Conv2D{.window = kValid}, {Row({1}), x}), HasSubstr("does not fit"));
  EXPECT_THAT(Refusal(Conv2D{.activation = Activation::kTanh}, {x, x}), HasSubstr("TANH"));
  EXPECT_THAT(Refusal(Conv2D{}, {x, F32({1, 1, 1, 2}, {1, 2})}), HasSubstr("do not match"));
  EXPECT_THAT(Refusal(Conv2D{}, {x, x, F32({2}, {1, 2})}), HasSubstr("bias float32[2]"));
  EXPECT_THAT(Refusal(Conv2D{}, {Row(kInt8, {1}), x}), HasSubstr("weights float32"));
  EXPECT_THAT(Refusal(Conv2D{},
                      {Row(kInt8, {1}), Make(PerChannel(kInt8, {1, 1, 2, 1}, {1, 2}, 2), {1, 1})}),
              HasSubstr("scales along axis 2"));
}

TEST(Conv2D, RunsWithTheScaleOfAnOutputThatWasAlwaysZeroInCalibration) {
  const auto convolve = [](DataType type, float output_scale) {
    return Eval(Conv2D{}, {Row(type, {0, -1, 3}), Row(kInt8, {1})},
                Type(type, {}, output_scale, 0));
  };
  EXPECT_EQ(convolve(kInt16, 1e-35f), Row(kInt16, {0, INT16_MIN, INT16_MAX}));
  EXPECT_EQ(convolve(kInt8, 0x1p-98f), Row(kInt8, {0, INT8_MIN, INT8_MAX}));
  // The next layer's weights then get an infinite scale.
  EXPECT_EQ(Eval(Conv2D{}, {Row(kInt16, {5}), Make(Type(kInt8, {1, 1, 1, 1}, INFINITY, 0), {1})}),
            Row(kInt16, {0}));
}

TEST(DepthwiseConv2D, GivesEachInputChannelConsecutiveOutputs) {
  EXPECT_EQ(Eval(DepthwiseConv2D{}, {F32({1, 1, 1, 2}, {1, 10}), F32({1, 1, 1, 4}, {1, 2, 3, 4})}),
            F32({1, 1, 1, 4}, {1, 2, 30, 40}));
}

TEST(DepthwiseConv2D, Dilates) {
  const DepthwiseConv2D op = {.window = {.dilation_w = 2}};
  EXPECT_EQ(Eval(op, {Row({1, 2, 3}), Row({10, 1})}), Row({2, 13, 20}));
}

TEST(TransposeConv, AppliesItsBiasAndActivation) {
  const TransposeConv op = {.window = {.padding = Padding::kValid, .stride_w = 2},
                            .activation = Activation::kRelu6};
  EXPECT_EQ(
      Eval(op, {Ints({1, 1, 5, 1}), Row({1, -2, 3}), Row({1, 2}), F32({1}, {1})}, Type(kFloat32)),
      Row({2, 0, 6, 0, 6}));
}

TEST(TransposeConv, AppliesItsActivationWhenQuantized) {
  const TransposeConv op = {.window = {.stride_w = 2}, .activation = Activation::kRelu};
  EXPECT_EQ(Eval(op, {Ints({1, 1, 4, 1}), Row(kInt8, {1, -2}), Row(kInt8, {1, 2})},
                 Type(kInt8, {}, 1, 0)),
            Row(kInt8, {1, 0, 2, 0}));
}

TEST(TransposeConvBias, WorksOutItsOutputSize) {
  const std::vector<Value> inputs = {Row({1, 10}), Row({1, 2, 3}), F32({1}, {100})};
  EXPECT_EQ(Eval(TransposeConvBias{.window = {.stride_w = 2}}, inputs), Row({101, 102, 113, 120}));
  EXPECT_EQ(Eval(TransposeConvBias{.window = {.padding = Padding::kValid, .stride_w = 2}}, inputs),
            Row({101, 102, 113, 120, 130}));
}

TEST(Conv3D, DilatesInDepthAndHasItsOutputChannelsLast) {
  const Conv3D op = {.padding = Padding::kValid, .dilation_d = 2};
  EXPECT_EQ(Eval(op, {F32({1, 3, 1, 1, 1}, {1, 2, 3}), F32({2, 1, 1, 1, 2}, {10, 20, 1, 2})}),
            F32({1, 1, 1, 1, 2}, {13, 26}));
}

TEST(Conv3DTranspose, DilatesAndChecksItsOutputShape) {
  const Conv3DTranspose op = {{.padding = Padding::kValid, .dilation_d = 2}};
  const Value weights = F32({2, 1, 1, 1, 1}, {1, 10});
  const Value x = F32({1, 2, 1, 1, 1}, {1, 2});
  EXPECT_EQ(Eval(op, {Ints({1, 4, 1, 1, 1}), weights, x}, x.type),
            F32({1, 4, 1, 1, 1}, {1, 2, 10, 20}));
  EXPECT_THAT(ErrorOf([&] {
                Eval(op, {Ints({1, 9, 1, 1, 1}), weights, x}, x.type);
              }),
              HasSubstr("does not match"));
}

TEST(AveragePool2D, LeavesPaddingOutAndRoundsHalfAwayFromZero) {
  const AveragePool2D op = {{.filter_height = 1, .filter_width = 2}};
  EXPECT_EQ(Eval(op, {Row({1, 2, -5})}), Row({1.5, -1.5, -5}));
  EXPECT_EQ(Eval(op, {Row(kInt8, {1, 2, -5})}), Row(kInt8, {2, -2, -5}));
}

TEST(MaxPool2D, KeepsNanAndInfinities) {
  const MaxPool2D op = {{.filter_height = 1, .filter_width = 2}};
  EXPECT_EQ(Eval(op, {Row({NAN, 1, INFINITY, -INFINITY})}),
            Row({NAN, INFINITY, INFINITY, -INFINITY}));
}

TEST(MaxPool2D, VisitsOnlyThePartOfAHugeWindowThatMeetsTheInput) {
  const MaxPool2D op = {{.filter_height = INT32_MAX, .filter_width = INT32_MAX}};
  EXPECT_EQ(Eval(op, {Row({1, 3, 2})}), Row({3, 3, 3}));
}

TEST(Pool2D, RefusesAWindowThatMissesTheInput) {
  const AveragePool2D op = {
      {.window = {.explicit_padding = {0, 0, 2, 0}}, .filter_height = 1, .filter_width = 2}};
  EXPECT_THAT(Refusal(op, {Row({1, 2})}), HasSubstr("wholly outside"));
  EXPECT_THAT(Refusal(AveragePool2D{}, {Row({1, 2})}), HasSubstr("window size 0"));
}

TEST(L2Pool2D, IsTheRootOfTheMeanSquare) {
  EXPECT_EQ(
      Eval(L2Pool2D{{.window = kValid, .filter_height = 1, .filter_width = 2}}, {Row({1, -7})}),
      Row({5}));
}

TEST(MaxUnpool2D, PutsMaximaBackWhereTheyWere) {
  const Pool2D pool = {
      .window = {.stride_h = 2, .stride_w = 2}, .filter_height = 2, .filter_width = 2};
  const Value image = F32({1, 2, 4, 1}, {1, 2, 8, 8,  //
                                         5, 3, 6, 7});
  const std::vector<Value> pooled =
      EvalMany(MaxPoolWithArgmax2D{pool}, {image}, {image.type, image.type});
  EXPECT_EQ(pooled, (std::vector{Row({5, 8}), Row({2, 0})}));
  EXPECT_EQ(Eval(MaxUnpool2D{pool}, pooled), F32({1, 2, 4, 1}, {0, 0, 8, 0,  //
                                                                5, 0, 0, 0}));
  for (const double index : {-1.0, 4.0, double{NAN}}) {
    EXPECT_THAT(Refusal(MaxUnpool2D{pool}, {Row({1}), Row({index})}),
                HasSubstr("outside the window"));
  }
}

TEST(ResizeBilinear, HonoursItsOptionsInEveryType) {
  for (const DataType type : {kFloat32, kInt8, kUint8, kInt16}) {
    const auto resize = [&](const Resize& options, int64_t width) {
      return Eval(ResizeBilinear{options}, {Row(type, {0, 40}), Ints({1, width})});
    };
    EXPECT_EQ(resize({}, 4), Row(type, {0, 20, 40, 40}));
    EXPECT_EQ(resize({.half_pixel_centers = true}, 4), Row(type, {0, 10, 30, 40}));
    EXPECT_EQ(resize({.align_corners = true}, 5), Row(type, {0, 10, 20, 30, 40}));
  }
}

TEST(ResizeBilinear, StaysWithinARowThatItsRoundedScaleOvershoots) {
  const std::vector<int8_t> row =
      Eval(ResizeBilinear{}, {Row(kInt8, {0, 40}), Ints({1, 4000})}).As<int8_t>();
  EXPECT_EQ(row.back(), 40);
}

TEST(ResizeBilinear, RefusesMalformedNodes) {
  const ResizeBilinear both = {{.align_corners = true, .half_pixel_centers = true}};
  EXPECT_THAT(Refusal(both, {Row({1}), Ints({1, 2})}), HasSubstr("exclude each other"));
  EXPECT_THAT(Refusal(ResizeBilinear{}, {Row({1}), Ints({0, 2})}), HasSubstr("not positive"));
  EXPECT_THAT(Refusal(ResizeBilinear{}, {Row({}), Ints({1, 2})}), HasSubstr("no pixels"));
}

TEST(ResizeNearestNeighbor, HonoursItsOptions) {
  const auto resize = [](const Resize& options) {
    return Eval(ResizeNearestNeighbor{options}, {Row({0, 1, 2, 3, 4}), Ints({1, 2})});
  };
  EXPECT_EQ(resize({}), Row({0, 2}));
  EXPECT_EQ(resize({.half_pixel_centers = true}), Row({1, 3}));
  EXPECT_EQ(resize({.align_corners = true}), Row({0, 4}));
}

}  // namespace
}  // namespace circlet::test
