// Products, convolutions, pools and resizing. Wherever a gradient is itself a product or a
// convolution it is written as one, and so runs on the kernels that inference uses.

#include <optional>
#include <string>
#include <utility>

#include "ops/gradient/gradient.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/nn/resize.h"
#include "ops/tensor/einsum.h"
#include "ops/tensor/rearrange.h"
#include "train/gradients/tape.h"

namespace circlet::train {
namespace {

using N = const Backward&;

Var Product(Var a, bool transpose_a, Var b, bool transpose_b) {
  return Apply(BatchMatMul{.adj_x = transpose_a, .adj_y = transpose_b}, {a, b});
}

// For a [P,M] and b [P,N], the [M,N] sum of their rows' outer products.
Var SumOfOuterProducts(Var a, Var b) {
  const auto as_image = [](Var x) { return Reshaped(x, {1, 1, x.shape()[0], x.shape()[1]}); };
  return Apply(Conv2DBackpropFilter{},
               {as_image(a), a.Ints(Shape{1, 1, a.shape()[1], b.shape()[1]}), as_image(b)});
}

void GiveBias(N n, int input) {
  n.Give(input, [&] { return SumOver(AsRows(n.g()), {0}); });
}

void FullyConnectedRule(N n) {
  RequireSupported(n.op<FullyConnected>().weights_format == FullyConnected::Format::kDefault,
                   "shuffled weights have no gradient");
  const Var g = AsRows(n.g());
  n.Give(1, [&] {
    return SumOfOuterProducts(g, Reshaped(n.x(), {g.shape()[0], n.x(1).shape()[1]}));
  });
  GiveBias(n, 2);
  n.Give(0, [&] { return Product(g, false, n.Redecoded(1), false); });
}

void BatchMatMulRule(N n) {
  const BatchMatMul& op = n.op<BatchMatMul>();
  n.Give(0, [&] {
    const Var b = n.Redecoded(1);
    return op.adj_x ? Product(b, op.adj_y, n.g(), true) : Product(n.g(), false, b, !op.adj_y);
  });
  n.Give(1, [&] {
    return op.adj_y ? Product(n.g(), true, n.x(), op.adj_x)
                    : Product(n.x(), !op.adj_x, n.g(), false);
  });
}

// Exchanging an input's letters with the output's gives its gradient.
void EinsumRule(N n) {
  const std::string& equation = n.op<Einsum>().equation;
  const size_t arrow = equation.find("->");
  RequireSupported(arrow != std::string::npos, "its equation needs '->' to have a gradient");
  const std::string inputs = equation.substr(0, arrow);
  const size_t comma = inputs.find(',');
  const std::string letters[] = {inputs.substr(0, comma), inputs.substr(comma + 1)};
  for (int i = 0; i < n.input_count(); ++i) {
    n.Give(i, [&] {
      const std::string output = equation.substr(arrow + 2);
      if (n.input_count() == 1) return Apply(Einsum{output + "->" + letters[0]}, {n.g()});
      return Apply(Einsum{output + "," + letters[1 - i] + "->" + letters[i]}, {n.g(), n.x(1 - i)});
    });
  }
}

Window WindowOf(const WindowGeometry& geometry) {
  const WindowAxis& y = geometry.height;
  const WindowAxis& x = geometry.width;
  return {Padding::kValid,
          static_cast<int32_t>(y.stride),
          static_cast<int32_t>(x.stride),
          static_cast<int32_t>(y.dilation),
          static_cast<int32_t>(x.dilation),
          {y.pad_before, y.pad_after(), x.pad_before, x.pad_after()}};
}

// The window that carries a gradient back through one of stride 1, once the filter is reversed.
// Nothing if that would have to crop.
std::optional<Window> Reversed(const WindowGeometry& geometry) {
  Window window = WindowOf(geometry);
  window.explicit_padding.clear();
  for (const WindowAxis& axis : {geometry.height, geometry.width}) {
    const int64_t before = axis.extent() - 1 - axis.pad_before;
    const int64_t after = axis.input - axis.output + axis.pad_before;
    if (axis.stride != 1 || before < 0 || after < 0) return std::nullopt;
    window.explicit_padding.insert(window.explicit_padding.end(), {before, after});
  }
  return window;
}

Var ReversedTaps(Var filter) {
  const Shape shape = filter.shape();
  const int64_t taps = shape[1] * shape[2];
  if (taps == 1) return filter;
  return Reshaped(Apply(ReverseV2{}, {Reshaped(filter, {shape[0], taps, shape[3]}),
                                      filter.Ints(std::vector<int64_t>{1})}),
                  shape);
}

// The gradient of a filter [O,H,W,C].
Var FilterGradient(const WindowGeometry& geometry, Var x, Var g, const Shape& filter) {
  const bool pointwise = filter[1] * filter[2] == 1 && geometry.groups == 1 &&
                         geometry.height.stride * geometry.width.stride == 1 &&
                         x.shape().Product(0, 3) == g.shape().Product(0, 3);
  if (pointwise) return SumOfOuterProducts(AsRows(g), AsRows(x));
  const Var sums = Apply(Conv2DBackpropFilter{WindowGradient::Of(geometry)},
                         {x, x.Ints(Shape{filter[1], filter[2], filter[3], filter[0]}), g});
  return Permuted(sums, {3, 0, 1, 2});
}

Var InputGradient(const Conv2D& op, const WindowGeometry& geometry, Var filter, Var g,
                  const Shape& input) {
  const WindowAxis& y = geometry.height;
  const WindowAxis& x = geometry.width;
  if (geometry.groups == 1 && y.size * x.size == 1 && op.window.explicit_padding.empty()) {
    const Var pixels =
        Reshaped(Product(AsRows(g), false, AsRows(filter), false), g.shape().With(3, input[3]));
    return Spread(Spread(pixels, 2, 0, x.stride, x.input), 1, 0, y.stride, y.input);
  }
  const Shape shape = filter.shape();
  const int64_t groups = geometry.groups;
  const Var swapped = Reshaped(
      Permuted(Reshaped(filter, {groups, shape[0] / groups, shape[1] * shape[2], shape[3]}),
               {0, 3, 2, 1}),
      {input[3], shape[1], shape[2], shape[0] / groups});
  if (const auto window = Reversed(geometry))
    return Apply(Conv2D{*window}, {g, ReversedTaps(swapped)});
  if (groups == 1 && y.dilation * x.dilation == 1 && op.window.explicit_padding.empty()) {
    return Apply(TransposeConv{op.window}, {g.Ints(input), swapped, g});
  }
  return Apply(Conv2DBackpropInput{WindowGradient::Of(geometry)},
               {g.Ints(input), Permuted(filter, {1, 2, 3, 0}), g});
}

void ConvRule(N n) {
  const Conv2D& op = n.op<Conv2D>();
  const WindowGeometry geometry = op.Geometry(n.bound());
  n.Give(1, [&] { return FilterGradient(geometry, n.x(), n.g(), n.x(1).shape()); });
  GiveBias(n, 2);
  n.Give(0, [&] { return InputGradient(op, geometry, n.Redecoded(1), n.g(), n.x().shape()); });
}

void DepthwiseRule(N n) {
  const WindowGeometry geometry = n.op<DepthwiseConv2D>().Geometry(n.bound());
  const int64_t multiplier = geometry.output_channels / geometry.input_channels;
  const Shape filter = {geometry.height.size, geometry.width.size, geometry.input_channels,
                        multiplier};
  const WindowGradient window = WindowGradient::Of(geometry);
  const Var g = n.g();
  n.Give(1, [&] { return Apply(DepthwiseBackpropFilter{window}, {n.x(), g.Ints(filter), g}); });
  GiveBias(n, 2);
  n.Give(0, [&] {
    const std::optional<Window> reversed = multiplier == 1 ? Reversed(geometry) : std::nullopt;
    if (reversed) return Apply(DepthwiseConv2D{*reversed}, {g, ReversedTaps(n.Redecoded(1))});
    return Apply(DepthwiseBackpropInput{window},
                 {g.Ints(n.x().shape()), Reshaped(n.Redecoded(1), filter), g});
  });
}

// It is the input gradient of a convolution that runs the other way, from its output to its input.
void TransposeConvRule(N n) {
  WindowGeometry geometry = n.op<TransposeConv>().Geometry(n.bound());
  std::swap(geometry.input_channels, geometry.output_channels);
  Var g = n.g();
  for (const int axis : {1, 2}) {
    // Exactly the positions that the windows cover.
    WindowAxis& along = axis == 1 ? geometry.height : geometry.width;
    const int64_t covered = (along.input - 1) * along.stride + along.extent();
    g = Spread(g, axis, along.pad_before, 1, covered);
    along = {covered, along.input, along.size, along.stride, along.dilation, 0};
  }
  const Shape filter = n.x(1).shape();
  n.Give(1, [&] {
    const Shape swapped = {filter[3], filter[1], filter[2], filter[0]};
    return Permuted(Reshaped(FilterGradient(geometry, g, n.x(2), swapped), swapped), {3, 1, 2, 0});
  });
  GiveBias(n, 3);
  n.Give(2, [&] {
    return Apply(Conv2D{WindowOf(geometry)}, {g, Permuted(n.Redecoded(1), {3, 1, 2, 0})});
  });
}

PoolGradient PoolOf(const WindowGeometry& geometry) {
  return {WindowGradient::Of(geometry), {1, geometry.height.size, geometry.width.size, 1}};
}

template <typename T>
void MaxPoolRule(N n) {
  const MaxPoolGrad op{PoolOf(n.op<T>().Geometry(n.bound()))};
  n.Give(0, [&] { return Apply(op, {n.x(), n.y(), n.g()}); });
}

void AveragePoolRule(N n) {
  const WindowGeometry geometry = n.op<AveragePool2D>().Geometry(n.bound());
  const Shape input = n.x().shape();
  const auto covers = [](const WindowAxis& axis) {
    return axis.output == 1 && axis.TapsWithin(0, axis.input).count() == axis.input;
  };
  n.Give(0, [&] {
    if (covers(geometry.height) && covers(geometry.width)) {
      return Expanded(n.g() * (1.0 / static_cast<double>(input[1] * input[2])), input);
    }
    return Apply(AvgPoolGrad{PoolOf(geometry)}, {n.g().Ints(input), n.g()});
  });
}

// Along each axis it is a product with a constant matrix, here transposed.
void BilinearRule(N n) {
  Var g = n.g();
  for (const int axis : {1, 2}) {
    const Shape shape = g.shape();
    const Shape matrix = {n.x().shape()[axis], shape[axis]};
    std::vector<float> weights(matrix.elements());
    for (int64_t i = 0; i < matrix[1]; ++i) {
      const Neighbors<float> around = n.op<ResizeBilinear>().Locate(i, matrix[0], matrix[1]);
      weights[around.lower * matrix[1] + i] += 1 - around.fraction;
      weights[around.upper * matrix[1] + i] += around.fraction;
    }
    const Var lines =
        Reshaped(g, {shape.Product(0, axis), shape[axis], shape.Product(axis + 1, 4)});
    g = Reshaped(Product(g.Floats(weights, matrix), false, lines, false),
                 shape.With(axis, matrix[0]));
  }
  n.Give(0, [&] { return g; });
}

}  // namespace

void AddLayerRules(Rules& rules) {
  rules.insert({
      {"AVERAGE_POOL_2D", AveragePoolRule},
      {"BATCH_MATMUL", BatchMatMulRule},
      {"CONV_2D", ConvRule},
      {"DEPTHWISE_CONV_2D", DepthwiseRule},
      {"Einsum", EinsumRule},
      {"FULLY_CONNECTED", FullyConnectedRule},
      {"MAX_POOL_2D", MaxPoolRule<MaxPool2D>},
      {"MaxPoolingWithArgmax2D", MaxPoolRule<MaxPoolWithArgmax2D>},
      {"RESIZE_BILINEAR", BilinearRule},
      {"TRANSPOSE_CONV", TransposeConvRule},
  });
}

}  // namespace circlet::train
