#include "backends/cpu/layers/row_winograd_stage.h"

#include "backends/cpu/kernels/float_pixel.h"
#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/layers/conv_stage.h"
#include "backends/cpu/layers/outliers.h"
#include "backends/cpu/layers/packing_stage.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/memory.h"

namespace circlet::cpu::f32 {
namespace {

Geometry OneRow(const Geometry& geometry) {
  const auto& [input, output, y, x] = geometry;
  return {{1, input.width, input.channels}, {1, output.width, output.channels}, {}, x};
}

// The weights of each point, the bias, and the weights of the direct convolution.
struct RowWinogradFilter {
  static constexpr std::string_view kName = "row_winograd";
  static constexpr int kVersion = 2;
  FloatFilter row;
  FloatFilter direct;
  Index variant_index;

  const WinogradVariant& variant() const {
    return SimdKernels<WinogradKernels>(static_cast<Isa>(row.isa)).variants[variant_index];
  }
  Index point_floats() const {
    return RoundUp(static_cast<Index>(row.bytes()) / kFloatBytes, kLineFloats);
  }
  Index bias_offset() const { return variant().vertical.points() * point_floats(); }
  Index direct_offset() const { return bias_offset() + RoundUp(row.outputs, kLineFloats); }
  uint64_t bytes() const { return kFloatBytes * direct_offset() + direct.bytes(); }
  void Fill(PackingSources sources, std::byte* packed) const {
    FillFromFloats(*this, sources, packed);
  }

  // Packing only moves weights, so the transform can follow it.
  void Pack(const float* filter, const float* bias, float* packed) const {
    const Index taps = variant().vertical.taps, length = row.x_taps * row.inputs;
    const Index stride = point_floats();
    const AlignedArray<float> one(row.outputs * length), all(taps * stride);
    for (Index y = 0; y < taps; ++y) {
      for (Index o = 0; o < row.outputs; ++o)
        std::copy_n(filter + (o * taps + y) * length, length, &one[o * length]);
      row.Pack(one.data(), nullptr, &all[y * stride]);
    }
    variant().transform_filter(0, all.data(), 1, stride, packed, stride);
    float* const packed_bias = packed + bias_offset();
    for (Index o = 0; o < row.outputs; ++o) packed_bias[o] = bias ? bias[o] : 0;
    direct.Pack(filter, bias, packed + direct_offset());
  }
};

class RowWinogradStage final : public PackingStage<RowWinogradFilter> {
 public:
  RowWinogradStage(Isa isa, const Geometry& geometry, Index variant, const Tail& tail)
      : PackingStage(
            {ConvFilterOf(isa, OneRow(geometry), {}), ConvFilterOf(isa, geometry, {}), variant},
            geometry),
        variant_(filter_.variant()),
        tail_(tail),
        pixel_kernels_(SimdKernels<PixelKernels>(isa)),
        row_(MakeConvStage(isa, OneRow(geometry), {}, {})),
        direct_(MakeConvStage(isa, geometry, {}, tail)),
        points_(variant_.vertical.points()),
        point_weights_(filter_.point_floats()),
        input_floats_(RoundUp(geometry.input.width * WidestPixelStride(geometry.input.channels),
                              kLineFloats)),
        output_floats_(RoundUp(geometry.output.width * geometry.output.channels, kLineFloats)) {
    constexpr double kTransformCycles = 4;  // For one vector at one point.
    const Index floats = geometry.input.width * geometry.input.channels + output_floats_;
    const double transforms = kTransformCycles * floats * kFloatBytes / VectorBytes(isa);
    traits_ = {
        .name = "row_winograd",
        .cycles = tiles() * points_ * (row_->traits().cycles + transforms),
        .weight_bytes = static_cast<Index>(filter_.bytes()),
        .packs = true,
        .scratch_bytes =
            kFloatBytes *
            ((points_ + 1) * input_floats_ +
             (points_ + variant_.vertical.outputs + 1) * output_floats_ +
             std::max({row_->scratch_floats(), direct_->scratch_floats(),
                       OutlierFloats(geometry, variant_.vertical.outputs, geometry.output.width)})),
        .chains = false};
  }

  void Compute(const FloatCall& call) const override {
    Scratch scratch = {.inputs = call.scratch};
    scratch.zeros = scratch.inputs + points_ * input_floats_;
    scratch.products = scratch.zeros + input_floats_;
    scratch.results = scratch.products + points_ * output_floats_;
    scratch.bias = scratch.results + variant_.vertical.outputs * output_floats_;
    std::fill_n(scratch.zeros, input_floats_, 0.0f);
    const Index channels = geometry_.output.channels;
    const float* bias = call.weights + points_ * point_weights_;
    for (Index i = 0; i < output_floats_; ++i) scratch.bias[i] = bias[i % channels];

    const Interval mine = call.Share({0, tiles()});
    for (Index tile = mine.begin; tile < mine.end; ++tile) {
      const Index top = tile * variant_.vertical.outputs;
      const Interval rows = {top,
                             std::min(top + variant_.vertical.outputs, geometry_.output.height)};
      if (TransformInputs(call, top, scratch)) {
        Multiply(call, scratch);
        Finish(call, rows, scratch);
      } else {
        direct_->Compute({.input = call.input,
                          .addend = call.addend,
                          .output = call.output,
                          .weights = call.weights + filter_.direct_offset(),
                          .scratch = scratch.bias + output_floats_,
                          .rows = rows});
      }
    }
  }

 private:
  struct Scratch {
    float* inputs = nullptr;  // A row for each point.
    float* zeros = nullptr;
    float* products = nullptr;  // A row for each point.
    float* results = nullptr;   // A row for each output.
    float* bias = nullptr;      // A whole row. What the row convolution needs follows it.
  };

  Index tiles() const { return DivideUp(geometry_.output.height, variant_.vertical.outputs); }

  // Returns whether Winograd suits these rows.
  bool TransformInputs(const FloatCall& call, Index top, const Scratch& scratch) const {
    const float* rows[WinogradVariant::kMaxPoints];
    for (Index point = 0; point < points_; ++point) {
      const Index y = top + point - geometry_.y.pad_before;
      rows[point] = y >= 0 && y < geometry_.input.height ? call.input.Row(y) : scratch.zeros;
    }
    const TileEnergy energy =
        variant_.transform_input(rows, call.input.row_stride, scratch.inputs, input_floats_);
    // A column of one channel is often all zeros, so an input also passes if it is ordinary for
    // the rows as a whole. Outliers raise their mean, which is therefore trusted only up to 16^2.
    const float ordinary = std::min(
        kMostEnergyRatio * energy.least / static_cast<float>(call.input.row_stride), 256.0f);
    return (energy.excess <= ordinary && energy.total < Activation::kInfinity) ||
           !HasOutlier(pixel_kernels_, geometry_, call.input,
                       {top, top + variant_.vertical.outputs}, {0, geometry_.output.width}, 0,
                       scratch.bias + output_floats_);
  }

  void Multiply(const FloatCall& call, const Scratch& scratch) const {
    const Index channels = geometry_.output.channels;
    for (Index point = 0; point < points_; ++point) {
      row_->Compute({.input = {scratch.inputs + point * input_floats_, call.input.pixel_stride,
                               call.input.row_stride},
                     .output = {scratch.products + point * output_floats_, channels,
                                geometry_.output.width * channels},
                     .weights = call.weights + point * point_weights_,
                     .scratch = scratch.bias + output_floats_,
                     .rows = {0, 1}});
    }
  }

  void Finish(const FloatCall& call, Interval rows, const Scratch& scratch) const {
    const auto [height, width, channels] = geometry_.output;
    variant_.transform_output(scratch.products, output_floats_,
                              {.data = scratch.results,
                               .row_stride = output_floats_,
                               .pixel_stride = 0,
                               .rows = rows.size(),
                               .columns = 1,
                               .channels = width * channels,
                               .bias = scratch.bias,
                               .low = -Activation::kInfinity,
                               .high = Activation::kInfinity});
    for (Index y = rows.begin; y < rows.end; ++y) {
      pixel_kernels_.map(FinishPixels(call, tail_, y, 0, width, channels,
                                      scratch.results + (y - rows.begin) * output_floats_,
                                      channels));
    }
  }

  const WinogradVariant& variant_;
  const Tail tail_;
  const PixelKernels& pixel_kernels_;
  const FloatStagePtr row_;
  const FloatStagePtr direct_;  // For rows that hold an outlier.
  const Index points_;
  const Index point_weights_;
  const Index input_floats_;  // Of one row, like the next.
  const Index output_floats_;
};

}  // namespace

FloatStagePtr MakeRowWinogradStage(Isa isa, const Geometry& geometry, const Tail& tail) {
  // Transformed weights are stored, and all are read for each few rows.
  constexpr Index kMostWeights = 32768;
  constexpr Index kLeastWidth = 32;
  const Slide& y = geometry.y;
  if (y.stride != 1 || y.dilation != 1 ||
      std::min(geometry.input.width, geometry.output.width) < kLeastWidth ||
      y.size * geometry.x.size * geometry.input.channels * geometry.output.channels >
          kMostWeights) {
    return nullptr;
  }
  const auto variants = SimdKernels<WinogradKernels>(isa).variants;
  for (Index i = 0; i < std::ssize(variants); ++i) {
    if (variants[i].horizontal.taps == 1 && variants[i].vertical.taps == y.size)
      return std::make_unique<RowWinogradStage>(isa, geometry, i, tail);
  }
  return nullptr;
}

}  // namespace circlet::cpu::f32
