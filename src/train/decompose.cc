#include "train/decompose.h"

#include <cstdlib>

#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/math/unary.h"
#include "ops/nn/conv.h"
#include "ops/nn/conv3d.h"
#include "ops/nn/matmul.h"
#include "ops/nn/pool.h"
#include "ops/sequence/attention.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/join.h"
#include "ops/transformer/transformer.h"

namespace circlet::train {
namespace {

// A vector's values, shaped to broadcast along one axis of x.
Var AlongAxis(Var values, Var x, int axis) {
  return Reshaped(values, Shape().PaddedTo(x.rank()).With(axis, values.shape().elements()));
}

Var Standardized(Var x, const std::vector<int64_t>& axes, float epsilon) {
  const Var centered = x - MeanOver(x, axes);
  return centered * Apply(Rsqrt{}, {MeanOver(centered * centered, axes) + epsilon});
}

Var DecomposeInstanceNorm(const InstanceNorm& op, const NodeView& n) {
  const Var x = n.x();
  const bool image = x.rank() == 4;
  const int channels = image ? 3 : 1;
  const Var unit =
      Standardized(x, image ? std::vector<int64_t>{1, 2} : std::vector<int64_t>{2}, op.Epsilon());
  return Activated(unit * AlongAxis(n.x(1), x, channels) + AlongAxis(n.x(2), x, channels),
                   op.activation);
}

Var DecomposeBatchNorm(const FusedBatchNorm& op, const NodeView& n) {
  RequireSupported(!op.is_training, "its statistics would mix the samples of a batch");
  const auto operand = [&](int input) { return AlongAxis(n.x(input), n.x(), op.ChannelAxis()); };
  // The statistics reach the result through other nodes first, and so are not trained.
  const Var factor = Apply(Rsqrt{}, {Apply(Abs{}, {operand(4)}) + op.epsilon});
  return (n.x() + -operand(3)) * factor * operand(1) + operand(2);
}

Var DecomposeLocalResponse(const LocalResponseNormalization& op, const NodeView& n) {
  const Var x = n.x();
  const int64_t channels = x.shape().back();
  std::vector<float> band(Shape{channels, channels}.elements());
  for (int64_t i = 0; i < std::ssize(band); ++i) {
    band[i] = std::abs(i / channels - i % channels) <= op.radius ? op.alpha : 0;
  }
  const Var sums =
      Apply(FullyConnected{.keep_num_dims = true}, {x * x, x.Floats(band, {channels, channels})});
  return x * Apply(Pow{}, {sums + op.bias, x.Float(-op.beta)});
}

Var DecomposeL2Pool(const L2Pool2D& op, const NodeView& n) {
  AveragePool2D average{static_cast<const Pool2D&>(op)};
  average.activation = Activation::kNone;
  // The root has no gradient at 0.
  const Var squares = Apply(Maximum{}, {Apply(average, {n.x() * n.x()}), n.x().Float(1e-30f)});
  return Activated(Apply(Sqrt{}, {squares}), op.activation);
}

// The pairs of the last axis, each turned a quarter: (a, b) becomes (-b, a).
Var QuarterTurned(Var x, bool interleaved) {
  const Shape shape = x.shape();
  const int64_t half = shape.back() / 2;
  const int64_t rows = shape.elements() / shape.back();
  const Var pairs = Reshaped(x, interleaved ? Shape{rows * half, 2, 1} : Shape{rows, 2, half});
  return Reshaped(Joined({-Sliced(pairs, 1, 1, 1), Sliced(pairs, 1, 0, 1)}, 1), shape);
}

Var DecomposeRotary(const Rotary& op, const NodeView& n) {
  const int last = n.x().rank() - 1;
  const int64_t positions = n.x(1).shape()[0];
  const int64_t half = n.x(1).shape()[1];
  const auto for_both = [&](Var table) {
    table = Reshaped(table, op.interleaved ? Shape{positions, half, 1} : Shape{positions, 1, half});
    return Reshaped(Joined({table, table}, op.interleaved ? 2 : 1), {positions, 1, 2 * half});
  };
  const Var x = Sliced(n.x(), last, 0, 2 * half);
  const Var turned = x * for_both(n.x(1)) + QuarterTurned(x, op.interleaved) * for_both(n.x(2));
  const int64_t rest = n.x().shape().back() - 2 * half;
  return rest == 0 ? turned : Joined({turned, Sliced(n.x(), last, 2 * half, rest)}, last);
}

Var DecomposeGatedProduct(const GatedProduct& op, const NodeView& n) {
  if (op.activation == GatedProduct::Gate::kSilu)
    return n.x() * Apply(Logistic{}, {n.x()}) * n.x(1);
  return Apply(Gelu{.approximate = op.activation == GatedProduct::Gate::kGeluTanh}, {n.x()}) *
         n.x(1);
}

// A sum of two-dimensional convolutions, one for each depth of the filter.
Var DecomposeVolume(const Conv3D& op, const VolumeGeometry& geometry, const NodeView& n) {
  const bool transposed = n.node().op.Is<Conv3DTranspose>();
  const WindowAxis& depth = geometry.depth;
  const Window window = {op.padding, op.stride_h, op.stride_w, op.dilation_h, op.dilation_w};
  const Shape output = n.y().shape();
  const Var x = n.x(transposed ? 2 : 0);
  const auto as_images = [](const Shape& s) { return Shape{s[0] * s[1], s[2], s[3], s[4]}; };
  const Var padded = transposed ? x
                                : Spread(x, 1, depth.pad_before, 1,
                                         depth.pad_before + depth.input + depth.pad_after());
  Var sum;
  int64_t tap = 0;
  for (const Var filter :
       ApplyMany(Unpack{.num = static_cast<int32_t>(depth.size)}, {n.x(1)}, depth.size)) {
    if (transposed) {
      const Shape layers = output.With(1, depth.input);
      const Var images =
          Apply(TransposeConv{window}, {x.Ints(as_images(layers)), Permuted(filter, {2, 0, 1, 3}),
                                        Reshaped(x, as_images(x.shape()))});
      sum = Plus(sum, Spread(Reshaped(images, layers), 1, depth.Position(0, tap++), depth.stride,
                             depth.output));
      continue;
    }
    std::vector<int64_t> layers(depth.output);
    for (int64_t i = 0; i < depth.output; ++i)
      layers[i] = depth.Position(i, tap) + depth.pad_before;
    const Var picked = Apply(Gather{.axis = 1}, {padded, x.Ints(layers)});
    const Var images = Apply(Conv2D{window}, {Reshaped(picked, as_images(picked.shape())),
                                              Permuted(filter, {3, 0, 1, 2})});
    sum = Plus(sum, Reshaped(images, output));
    ++tap;
  }
  return Activated(Plus(sum, n.x(transposed ? 3 : 2)), op.activation);
}

Var DecomposeOne(const NodeView& n) {
  const Op& op = n.node().op;
  const Var x = n.x();
  if (const auto* norm = op.As<RmsNorm>()) {
    const Var factor = Apply(Rsqrt{}, {MeanOver(x * x, {-1}) + norm->Epsilon()});
    return Plus(x * factor * n.x(1), n.x(2));
  }
  if (const auto* norm = op.As<L2Normalization>()) {
    constexpr float kLeast = L2Normalization::kLeastNorm * L2Normalization::kLeastNorm;
    const Var squares = Apply(Maximum{}, {SumOver(x * x, {-1}), x.Float(kLeast)});
    return Activated(x * Apply(Rsqrt{}, {squares}), norm->activation);
  }
  if (const auto* norm = op.As<InstanceNorm>()) return DecomposeInstanceNorm(*norm, n);
  if (const auto* norm = op.As<FusedBatchNorm>()) return DecomposeBatchNorm(*norm, n);
  if (const auto* norm = op.As<LocalResponseNormalization>())
    return DecomposeLocalResponse(*norm, n);
  if (const auto* pool = op.As<L2Pool2D>()) return DecomposeL2Pool(*pool, n);
  if (const auto* rope = op.As<Rope>()) {
    return x * n.x(2) + QuarterTurned(x, rope->mode == Rope::Mode::kGptJ) * n.x(1);
  }
  if (const auto* rotary = op.As<Rotary>()) return DecomposeRotary(*rotary, n);
  if (const auto* gated = op.As<GatedProduct>()) return DecomposeGatedProduct(*gated, n);
  if (const auto* conv = op.As<Conv3D>())
    return DecomposeVolume(*conv, conv->Geometry(n.bound()), n);
  if (const auto* conv = op.As<Conv3DTranspose>()) {
    return DecomposeVolume(*conv, conv->Geometry(n.bound()), n);
  }
  if (const auto* conv = op.As<TransposeConvBias>()) {
    return Apply(TransposeConv{conv->window, conv->activation},
                 {x.Ints(n.y().shape()), n.x(1), x, n.x(2)});
  }
  if (const auto* product = op.As<BatchMatMulV2>()) {
    return Apply(static_cast<const BatchMatMul&>(*product), {x, n.x(1)});
  }
  return {};
}

}  // namespace

Vars Decompose(const NodeView& node) {
  if (node.node().outputs.empty() || node.y().dtype() != DataType::kFloat32) return {};
  if (node.node().op.traits().stateful) return DecomposeRecurrent(node);
  const Var result = node.node().outputs.size() == 1 ? DecomposeOne(node) : Var();
  return result ? Vars{result} : Vars();
}

}  // namespace circlet::train
