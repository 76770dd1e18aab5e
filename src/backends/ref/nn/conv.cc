// Every convolution is run as one over a volume, which for an image is one layer deep.

#include "ops/nn/conv.h"
#include "backends/ref/nn/weighted_sums.h"
#include "backends/ref/registry.h"
#include "base/work_meter.h"
#include "ops/nn/conv3d.h"

namespace circlet::ref {
namespace {

enum class Kind { kForward, kDepthwise, kTransposed };

// How far apart the weights are stored along each of their axes.
struct WeightStrides {
  int64_t channel;
  int64_t tap;
  int64_t input_channel;
};

class Convolution {
 public:
  Convolution(Kind kind, const VolumeGeometry& geometry, WeightStrides strides,
              const WeightedOperands& operands, PlanBuilder& builder)
      : kind_(kind),
        g_(geometry),
        strides_(strides),
        taps_(g_.depth.size * g_.height.size * g_.width.size),
        group_inputs_(g_.input_channels / g_.groups),
        group_outputs_(g_.output_channels / g_.groups),
        input_(builder.Read(operands.input)),
        sums_(operands, taps_ * group_inputs_, g_.batches, builder) {}

  void operator()(StepContext& /*context*/) {
    sums_.LoadInput(input_.data());
    for (int64_t first = 0; first < g_.output_channels;) {
      // A block's channels read the same inputs, unless each is given its own.
      const int64_t group = kind_ == Kind::kDepthwise ? 0 : first / group_outputs_;
      const int64_t end = sums_.SelectChannels(
          first, kind_ == Kind::kDepthwise ? g_.output_channels : (group + 1) * group_outputs_);
      for (; first < end; ++first) LoadWeights(first);
      RunBlock(group);
    }
  }

 private:
  void LoadWeights(int64_t channel) {
    for (int64_t tap = 0; tap < taps_; ++tap) {
      sums_.LoadWeights(channel, tap * group_inputs_, group_inputs_,
                        channel * strides_.channel + tap * strides_.tap, strides_.input_channel);
    }
  }

  void RunBlock(int64_t group) {
    int64_t position = 0;
    for (int64_t batch = 0; batch < g_.batches; ++batch) {
      for (int64_t z = 0; z < g_.depth.output; ++z) {
        for (int64_t y = 0; y < g_.height.output; ++y) {
          for (int64_t x = 0; x < g_.width.output; ++x) {
            CountWork(taps_ * group_inputs_ * WeightedSums::kBlock);
            AddWindow(batch, z, y, x, group);
            sums_.Store(position++, batch);
          }
        }
      }
    }
  }

  void AddWindow(int64_t batch, int64_t z, int64_t y, int64_t x, int64_t group) {
    ForEachSource(g_.depth, z, [&](int64_t in_z, int64_t tap_z) {
      ForEachSource(g_.height, y, [&](int64_t in_y, int64_t tap_y) {
        ForEachSource(g_.width, x, [&](int64_t in_x, int64_t tap_x) {
          const int64_t pixel =
              ((batch * g_.depth.input + in_z) * g_.height.input + in_y) * g_.width.input + in_x;
          const int64_t tap = (tap_z * g_.height.size + tap_y) * g_.width.size + tap_x;
          const int64_t first = pixel * g_.input_channels + group * group_inputs_;
          if (kind_ == Kind::kDepthwise) {
            sums_.AddDepthwise(first, tap, group_outputs_);
          } else {
            sums_.Add(first, tap * group_inputs_, group_inputs_);
          }
        });
      });
    });
  }

  // Calls `body(input, tap)` for each input along `axis` that has a share in `output`.
  template <typename Body>
  void ForEachSource(const WindowAxis& axis, int64_t output, const Body& body) const {
    const bool transposed = kind_ == Kind::kTransposed;
    const Taps taps = transposed ? Taps{0, axis.size} : axis.TapsWithin(output, axis.input);
    for (int64_t i = taps.begin; i < taps.end; ++i) {
      if (!transposed) {
        body(axis.Position(output, i), i);
        continue;
      }
      const int64_t tap = axis.size - 1 - i;  // So that the inputs come in their order.
      const int64_t offset = output - axis.Position(0, tap);
      if (offset >= 0 && offset % axis.stride == 0 && offset / axis.stride < axis.input) {
        body(offset / axis.stride, tap);
      }
    }
  }

  Kind kind_;
  VolumeGeometry g_;
  WeightStrides strides_;
  int64_t taps_;
  int64_t group_inputs_;
  int64_t group_outputs_;
  Buffer input_;
  WeightedSums sums_;
};

// With weights [O,kh,kw,C].
template <typename Conv>
void BuildImageConv(Kind kind, const Conv& op, const BoundNode& node, PlanBuilder& builder) {
  const WeightedOperands operands = op.Operands(node);
  const Shape& weights = operands.weights.shape;
  builder.AddStep(node, Convolution(kind, {op.Geometry(node), {}},
                                    {weights.Product(1, 4), weights[3], 1}, operands, builder));
}

void BuildConv2D(const Conv2D& op, const BoundNode& node, PlanBuilder& builder) {
  BuildImageConv(Kind::kForward, op, node, builder);
}

void BuildTransposeConv(const TransposeConv& op, const BoundNode& node, PlanBuilder& builder) {
  BuildImageConv(Kind::kTransposed, op, node, builder);
}

void BuildTransposeConvBias(const TransposeConvBias& op, const BoundNode& node,
                            PlanBuilder& builder) {
  BuildImageConv(Kind::kTransposed, op, node, builder);
}

void BuildDepthwiseConv2D(const DepthwiseConv2D& op, const BoundNode& node, PlanBuilder& builder) {
  const WindowGeometry geometry = op.Geometry(node);
  builder.AddStep(node, Convolution(Kind::kDepthwise, {geometry, {}},
                                    {1, geometry.output_channels, 1}, op.Operands(node), builder));
}

void BuildConv3D(const Conv3D& op, const BoundNode& node, PlanBuilder& builder) {
  const VolumeGeometry g = op.Geometry(node);
  const WeightStrides strides = {1, g.input_channels * g.output_channels, g.output_channels};
  builder.AddStep(node, Convolution(Kind::kForward, g, strides, op.Operands(node), builder));
}

void BuildConv3DTranspose(const Conv3DTranspose& op, const BoundNode& node, PlanBuilder& builder) {
  const VolumeGeometry g = op.Geometry(node);
  const WeightStrides strides = {g.input_channels, g.output_channels * g.input_channels, 1};
  builder.AddStep(node, Convolution(Kind::kTransposed, g, strides, op.Operands(node), builder));
}

}  // namespace

void RegisterConvKernels(KernelRegistry& registry) {
  registry.Add<Conv2D, BuildConv2D>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<DepthwiseConv2D, BuildDepthwiseConv2D>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<TransposeConv, BuildTransposeConv>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<TransposeConvBias, BuildTransposeConvBias>({DataType::kFloat32, kQuantizedTypes});
  registry.Add<Conv3D, BuildConv3D>(DataType::kFloat32);
  registry.Add<Conv3DTranspose, BuildConv3DTranspose>(DataType::kFloat32);
}

}  // namespace circlet::ref
