#include "acl/cases.h"

#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/conversion.h"
#include "ops/math/normalization.h"
#include "ops/math/reduction.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"
#include "ops/sequence/lstm.h"
#include "ops/sequence/rnn.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/join.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/rearrange.h"
#include "ops/tensor/reshape.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/space_batch.h"

namespace circlet::test {

TensorType Sketch::Typed(const Shape& shape, float scale, int zero_point) const {
  if (!k8BitTypes.Contains(type_)) return Type(type_, shape);
  return Type(type_, shape, scale, zero_point + (type_ == DataType::kUint8 ? 128 : 0));
}

TensorId Sketch::In(const Value& value) {
  inputs_.push_back(value);
  return graph_.Input(value.type);
}

std::pair<TensorId, TensorId> Sketch::WeightsAndBias(const Shape& shape, int axis) {
  const int64_t channels = shape[std::max(axis, 0)];
  if (real()) return {Fixed(Typed(shape)), Fixed(Typed({channels}))};
  const bool per_channel = type_ == DataType::kInt8 && axis >= 0;
  std::vector<float> scales(per_channel ? channels : 1), bias_scales;
  for (float& scale : scales) {
    scale = rng_.Real(0.001f, 0.003f);
    bias_scales.push_back(scale * Typed({}).scale());
  }
  const TensorType weights = type_ == DataType::kInt8
                                 ? PerChannel(type_, shape, scales, std::max(axis, 0))
                                 : Typed(shape, scales[0], 3);
  return {Fixed(weights), Fixed(PerChannel(DataType::kInt32, {channels}, bias_scales, 0))};
}

void Sketch::Out(const Op& op, const std::vector<TensorId>& inputs, const TensorType& type,
                 int count) {
  for (const TensorId output : graph_.AddMany(op, inputs, std::vector(count, type))) {
    graph_.Output(output);
  }
}

namespace {

using S = Sketch&;
using List = std::vector<int64_t>;

const TensorType kTruth = Type(DataType::kBool, {2, 3, 2, 5});
const Window kStrided = {.stride_h = 2, .stride_w = 1};

template <typename T>
AclCase Case(int steps, std::function<void(S)> draw) {
  return {std::string(T::kName), steps, std::move(draw)};
}

// With the image, then constant vectors, as its inputs.
template <typename T>
AclCase Plain(int steps, const T& op, const std::vector<List>& constants = {}) {
  return Case<T>(steps, [=](S s) {
    std::vector<TensorId> inputs = {s.In()};
    for (const List& values : constants) inputs.push_back(s.Fixed(values));
    s.Out(op, inputs);
  });
}

template <typename T>
AclCase Scaled(const T& op, float scale, int zero_point) {
  return Case<T>(1, [=](S s) { s.Out(op, {s.In()}, s.Typed({}, scale, zero_point)); });
}

template <typename T>
AclCase OfPositive() {
  return Case<T>(1, [](S s) {
    s.Out(T{}, {s.In(Random(s.Typed({1, 3, 4, 5}), s.rng(), 0.1, 9))});
  });
}

template <typename T>
AclCase Binary(const T& op, float scale = 0.05f) {
  return Case<T>(1, [=](S s) {
    s.Out(op, {s.In(), s.Fixed(s.Typed({6, 4}, 0.01f, 9))}, s.Typed({}, scale, 2));
  });
}

template <typename T>
AclCase Extreme() {
  return Case<T>(0, [](S s) { s.Out(T{}, {s.In(), s.In(Shape{2, 1, 6, 1})}); });
}

template <typename T>
AclCase Compare() {
  return Case<T>(0, [](S s) {
    const auto few_values = [&](const Shape& shape) {
      std::vector<double> values(shape.elements());
      for (double& value : values) value = s.rng().Int(1, 3);
      return s.In(Make(s.Typed(shape), values));
    };
    s.Out(T{}, {few_values({1, 3, 4, 5}), few_values({1, 1, 4, 5})}, kTruth);
  });
}

template <typename T>
AclCase Reduce(int steps, float scale) {
  return Case<T>(steps, [=](S s) {
    s.Out(T{{.keep_dims = true}}, {s.In(), s.Fixed(List{1, -2})}, s.Typed({}, scale));
    s.Out(T{}, {s.In(), s.Fixed(List{3})}, s.Typed({}, scale));
  });
}

template <typename T>
AclCase Arg() {
  return Case<T>(0, [](S s) {
    for (const int axis : {1, 3}) s.Out(T{}, {s.In(), s.Fixed(List{axis})}, Type(DataType::kInt32));
  });
}

template <typename T>
AclCase Pool(int steps) {
  return Plain(steps, T{{kStrided, 3, 2, Activation::kReluN1To1}});
}

template <typename T>
AclCase Resized(int steps) {
  return Case<T>(steps, [](S s) {
    s.Out(T{{.half_pixel_centers = true}}, {s.In(), s.Fixed(List{10, 8})});
    s.Out(T{{.align_corners = true}}, {s.In(), s.Fixed(List{9, 4})});
  });
}

TensorId Edges(S s, const std::vector<double>& amounts) {
  return s.Fixed(I32({std::ssize(amounts) / 2, 2}, amounts));
}

void DrawConvolutions(S s) {
  const auto [wide, wide_bias] = s.WeightsAndBias({5, 3, 2, 4}, 0);
  s.Out(Conv2D{kStrided, Activation::kRelu6}, {s.In(), wide, wide_bias});
  s.Out(Conv2D{{.padding = Padding::kValid, .dilation_w = 2}}, {s.In(), wide, wide_bias});
}

void DrawDepthwise(S s) {
  const auto [same, same_bias] = s.WeightsAndBias({1, 3, 3, 4}, 3);
  s.Out(DepthwiseConv2D{{}, Activation::kRelu}, {s.In(), same, same_bias});
  const auto [twice, twice_bias] = s.WeightsAndBias({1, 2, 3, 8}, 3);
  s.Out(DepthwiseConv2D{kStrided}, {s.In(), twice, twice_bias});
}

void DrawTransposeConvolution(S s) {
  const auto [weights, bias] = s.WeightsAndBias({3, 3, 3, 4}, 0);
  s.Out(TransposeConv{{.stride_h = 2, .stride_w = 2}},
        {s.Fixed(List{2, 10, 12, 3}), weights, s.In(), bias});
}

void DrawFullyConnected(S s) {
  for (const int axis : {-1, 0}) {
    const auto [weights, bias] = s.WeightsAndBias({7, 24}, axis);
    s.Out(FullyConnected{Activation::kRelu}, {s.In(), weights, bias});
  }
}

void DrawRnn(S s) {
  const auto [weights, bias] = s.WeightsAndBias({4, 4}, 0);
  s.Out(Rnn{Activation::kTanh}, {s.In(Shape{2, 4}), weights, s.Fixed(s.Typed({4, 4})), bias,
                                 s.graph().Variable(s.Typed({2, 4}))});
}

// With everything that is optional, or with none of it.
void DrawLstm(S s, bool full) {
  const auto matrix = [&](bool present = true) {
    return present ? s.Fixed(s.Typed({4, 4})) : kAbsent;
  };
  const auto vector = [&](bool present = true) {
    return present ? s.Fixed(s.Typed({4})) : kAbsent;
  };
  const auto state = [&] { return s.graph().Variable(s.Typed({2, 4})); };
  s.Out(Lstm{{Activation::kTanh, full ? 0.6f : 0, full ? 0.6f : 0}},
        {s.In(Shape{2, 4}), matrix(full), matrix(),     matrix(),     matrix(),     matrix(full),
         matrix(),          matrix(),     matrix(),     vector(full), vector(full), vector(full),
         vector(full),      vector(),     vector(),     vector(),     matrix(full), vector(full),
         state(),           state(),      vector(full), vector(full), vector(full), vector(full)});
}

std::vector<AclCase> LayerCases() {
  return {
      Case<Conv2D>(1, DrawConvolutions),
      Case<DepthwiseConv2D>(1, DrawDepthwise),
      Case<TransposeConv>(1, DrawTransposeConvolution),
      Case<FullyConnected>(1, DrawFullyConnected),
      Case<Rnn>(0, DrawRnn),
      Case<Lstm>(0, [](S s) { DrawLstm(s, true), DrawLstm(s, false); }),
      Pool<AveragePool2D>(1),
      Pool<MaxPool2D>(0),
      Pool<L2Pool2D>(0),
      Resized<ResizeBilinear>(1),
      Resized<ResizeNearestNeighbor>(0),
      Scaled(Softmax{.beta = 0.7f}, 1 / 256.0f, -128),
      Scaled(L2Normalization{}, 1 / 128.0f, 0),
      Plain(0, LocalResponseNormalization{.radius = 1, .bias = 1.5f, .alpha = 0.4f, .beta = 0.75f}),
      Case<InstanceNorm>(
          0,
          [](S s) {
            s.Out(InstanceNorm{}, {s.In(), s.Fixed(s.Typed({4})), s.Fixed(s.Typed({4}))});
          }),
  };
}

std::vector<AclCase> MathCases() {
  return {
      Scaled(Relu{}, 0.02f, -100),
      Scaled(Relu6{}, 0.02f, -100),
      Scaled(ReluN1To1{}, 0.01f, 0),
      Scaled(Logistic{}, 1 / 256.0f, -128),
      Scaled(Tanh{}, 1 / 128.0f, 0),
      Scaled(HardSwish{}, 0.02f, -100),
      Scaled(LeakyRelu{.alpha = 0.2f}, 0.02f, -80),
      Scaled(Abs{}, 0.02f, -128),
      Scaled(Neg{}, 0.04f, 3),
      Scaled(Exp{}, 0.1f, -128),
      Plain(0, Floor{}),
      OfPositive<Sqrt>(),
      OfPositive<Rsqrt>(),
      Case<Quantize>(1,
                     [](S s) { s.Out(Quantize{}, {s.In()}, Type(DataType::kInt8, {}, 0.02f, 4)); }),
      Case<Dequantize>(0, [](S s) { s.Out(Dequantize{}, {s.In()}, Type(DataType::kFloat32)); }),
      Case<Cast>(0,
                 [](S s) {
                   const DataType from = s.Typed({}).dtype;
                   const TensorId input =
                       s.In(Random(Type(from, {1, 3, 4, 5}), s.rng(), s.real() ? -9 : 0, 9));
                   s.Out(Cast{}, {input}, Type(s.real() ? DataType::kInt32 : DataType::kFloat32));
                 }),
      Binary(Add{Activation::kRelu}),
      Binary(Sub{}),
      Binary(Mul{}),
      Binary(Div{Activation::kRelu6}),
      Binary(Prelu{}),
      Binary(SquaredDifference{}, 0.2f),
      Extreme<Maximum>(),
      Extreme<Minimum>(),
      Extreme<LogicalAnd>(),
      Extreme<LogicalOr>(),
      Plain(0, LogicalNot{}),
      Compare<Equal>(),
      Compare<NotEqual>(),
      Compare<Less>(),
      Compare<LessEqual>(),
      Compare<Greater>(),
      Compare<GreaterEqual>(),
      Reduce<Mean>(1, 0.02f),
      Reduce<Sum>(1, 0.2f),
      Reduce<ReduceMax>(0, 0.03f),
      Reduce<ReduceMin>(0, 0.03f),
      Arg<ArgMax>(),
      Arg<ArgMin>(),
  };
}

std::vector<AclCase> MoveCases() {
  const Value picks = I32({2, 2}, {4, 0, 2, 2});
  return {
      Plain(0, Reshape{}, {{5, -1}}),
      Plain(0, Transpose{}, {{2, 0, 3, 1}}),
      Plain(0, Slice{}, {{1, 1, 2, 0}, {1, 3, -1, 2}}),
      Plain(0, StridedSlice{.end_mask = 2, .shrink_axis_mask = 1},
            {{1, 4, 1, 0}, {2, 0, 6, 3}, {1, -2, 2, 1}}),
      Plain(0, ReverseV2{}, {{1, 2}}),
      Plain(0, DepthToSpace{2}),
      Case<SpaceToDepth>(0,
                         [](S s) {
                           s.Out(SpaceToDepth{2}, {s.In(Shape{2, 4, 6, 3})});
                         }),
      Case<Squeeze>(0,
                    [](S s) {
                      s.Out(Squeeze{}, {s.In(Shape{2, 1, 6, 3})});
                    }),
      Case<ExpandDims>(0,
                       [](S s) {
                         s.Out(ExpandDims{}, {s.In(Shape{2, 6, 3}), s.Fixed(List{1})});
                       }),
      Case<SpaceToBatchNd>(
          0,
          [](S s) {
            s.Out(SpaceToBatchNd{}, {s.In(), s.Fixed(List{2, 3}), Edges(s, {1, 0, 1, 2})});
          }),
      Case<BatchToSpaceNd>(0,
                           [](S s) {
                             s.Out(BatchToSpaceNd{}, {s.In(Shape{12, 2, 3, 4}), s.Fixed(List{2, 3}),
                                                      Edges(s, {1, 0, 1, 2})});
                           }),
      Case<Pad>(0,
                [](S s) {
                  s.Out(Pad{}, {s.In(), Edges(s, {0, 0, 1, 2, 0, 1, 3, 0})});
                }),
      Case<PadV2>(
          0,
          [](S s) {
            s.Out(PadV2{}, {s.In(), Edges(s, {0, 0, 1, 2, 0, 1, 3, 0}), s.Fixed(s.Typed({}))});
          }),
      Case<Concatenation>(0,
                          [](S s) {
                            s.Out(Concatenation{-1}, {s.In(), s.In(Shape{2, 5, 6, 3})});
                            s.Out(Concatenation{1}, {s.In(), s.In(Shape{2, 2, 6, 4})});
                          }),
      Case<Pack>(0,
                 [](S s) {
                   s.Out(Pack{2, 1}, {s.In(Shape{2, 6, 3}), s.In(Shape{2, 6, 3})});
                 }),
      Case<Unpack>(0,
                   [](S s) {
                     s.Out(Unpack{2, 0}, {s.In()}, s.Typed({}), 2);
                   }),
      Case<Split>(0,
                  [](S s) {
                    s.Out(Split{2}, {s.Fixed(List{2}), s.In()}, s.Typed({}), 2);
                  }),
      Case<SplitV>(
          0,
          [](S s) {
            s.Out(SplitV{2}, {s.In(), s.Fixed(List{1, -1}), s.Fixed(List{3})}, s.Typed({}), 2);
          }),
      Case<Gather>(0,
                   [=](S s) {
                     s.Out(Gather{.axis = 1}, {s.In(Shape{2, 5, 3}), s.In(picks)});
                   }),
      Case<EmbeddingLookup>(
          0,
          [](S s) {
            s.Out(EmbeddingLookup{}, {s.In(Ints({4, 0, 2})), s.Fixed(s.Typed({5, 3, 2}))});
          }),
  };
}

}  // namespace

const std::vector<AclCase>& AclCases() {
  static const std::vector<AclCase> all = [] {
    std::vector<AclCase> cases;
    for (const auto& part : {LayerCases(), MathCases(), MoveCases()}) {
      cases.insert(cases.end(), part.begin(), part.end());
    }
    return cases;
  }();
  return all;
}

}  // namespace circlet::test
