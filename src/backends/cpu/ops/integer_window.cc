// Pools and depthwise convolutions of int16 images.

#include <algorithm>

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/word_scales.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/integer.h"
#include "base/work_meter.h"
#include "ops/nn/conv.h"
#include "ops/nn/pool.h"

namespace circlet::cpu::integer {
namespace {

// Totals that are finished together: few enough to stay in L1.
constexpr Index kBlockTotals = 2048;

// The part of an output pixel's window that lies within the image.
struct CutWindow {
  Patch patch;
  Index first_tap;
};

CutWindow Cut(const WindowGeometry& g, const int16_t* image, Index y, Taps rows, Index x) {
  const Index channels = g.input_channels, row_stride = g.width.input * channels;
  const Index left = g.width.Position(x, 0);
  const bool inside = left >= 0 && left + g.width.extent() <= g.width.input;
  const Taps columns = inside ? Taps{0, g.width.size} : g.width.TapsWithin(x, g.width.input);
  if (rows.count() == 0 || columns.count() == 0) return {{image, channels, 0, 0}, 0};
  return {{image + g.height.Position(y, rows.begin) * row_stride +
               g.width.Position(x, columns.begin) * channels,
           channels, rows.count(), g.height.dilation * row_stride, columns.count(),
           g.width.dilation * channels},
          rows.begin * g.width.size + columns.begin};
}

Index MostTaps(const WindowGeometry& g) {
  return std::min(g.height.size, g.height.input) * std::min(g.width.size, g.width.input);
}

// Adds a step that calls total(window, totals) for each output pixel, and then
// finish(totals, pixels, output) for several together.
template <typename Total, typename Finish>
void AddWindowStep(const BoundNode& node, PlanBuilder& builder, Total total, Finish finish) {
  const WindowGeometry g = GeometryOf(node);
  const Index channels = g.input_channels, width = g.width.output;
  const Index block = std::clamp<Index>(kBlockTotals / channels, 1, width);
  const Index taps = MostTaps(g);
  const Buffer input = builder.Read(node.Input(0));
  const Buffer output = builder.Write(node.Output());
  const Tasks tasks(builder, g.batches * g.height.output,
                    (1 + taps / 8.0) * static_cast<double>(width * channels));
  const TaskScratch scratch(builder, tasks.size(),
                            (block * channels + kSpareTotals) * sizeof(int32_t));
  builder.AddStep(node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval mine, Index task) {
      auto* const totals = scratch.For<int32_t>(task);
      for (Index row = mine.begin; row < mine.end; ++row) {
        const Index y = row % g.height.output;
        const Taps rows = g.height.TapsWithin(y, g.height.input);
        const int16_t* image = input.data<int16_t>() +
                               row / g.height.output * g.height.input * g.width.input * channels;
        for (Index x = 0; x < width; x += block) {
          const Index pixels = std::min(block, width - x);
          CountWork(pixels * channels * taps);
          for (Index i = 0; i < pixels; ++i) {
            total(Cut(g, image, y, rows, x + i), totals + i * channels);
          }
          finish(totals, pixels, output.data<int16_t>() + (row * width + x) * channels);
        }
      }
    });
  });
}

Support SupportsAverage(const BoundNode& node, Isa /*isa*/) {
  return MostTaps(GeometryOf(node)) <= kMaxSummedWords ? Support::Yes()
                                                       : Support::No("the sums may overflow");
}

void BuildPool(const Pool2D& op, const BoundNode& node, Planner& planner) {
  const SumKernels& kernels = SimdKernels<SumKernels>(planner.isa());
  const bool averages = node.Is<AveragePool2D>();
  const auto fold = kernels.typed.int16[averages ? Fold::kSum : Fold::kMax].pixels;
  const Index channels = node.Output().shape.back();
  const Range<int32_t> range = QuantizedRange(op.activation, node.Output());
  AddWindowStep(
      node, planner.builder(),
      [=, divide = kernels.divide](const CutWindow& window, int32_t* totals) {
        fold(window.patch, totals);
        if (!averages) return;
        divide(totals, channels, static_cast<int32_t>(window.patch.rows * window.patch.columns));
      },
      [=, store = kernels.typed.int16.store](const int32_t* totals, Index pixels, int16_t* out) {
        store(totals, pixels * channels, range, out);
      });
}

struct DepthwiseWeights {
  explicit DepthwiseWeights(const WeightedOperands& operands)
      : centered(operands.weights.elements() + kSpareTotals),
        scales(operands, operands.channels()) {
    const WeightBytes bytes(operands.weights);
    const ByteFormat format = FormatOf(operands.weights);
    std::transform(bytes.data(), bytes.data() + operands.weights.elements(), centered.data(),
                   [&](uint8_t byte) { return format.Centered(byte); });
  }

  AlignedArray<int32_t> centered;
  WordScales scales;
};

Support SupportsDepthwise(const BoundNode& node, Isa /*isa*/) {
  constexpr Index kMaxTaps = kMaxSummedWords / 256;
  const WindowGeometry g = GeometryOf(node);
  if (g.output_channels != g.input_channels || g.height.size * g.width.size > kMaxTaps) {
    return Support::No("it has a depth multiplier, or a very large window");
  }
  return SupportsPacking(WeightedOperandsOf(node));
}

void BuildDepthwise(const DepthwiseConv2D& op, const BoundNode& node, Planner& planner) {
  const SumKernels& kernels = SimdKernels<SumKernels>(planner.isa());
  const DepthwiseWeights* weights =
      &planner.builder().Packed(node, 0, [&] { return DepthwiseWeights(op.Operands(node)); });
  const Index channels = node.Output().shape.back();
  const Index row_stride = node.Input(1).shape[2] * channels;
  AddWindowStep(
      node, planner.builder(),
      [=, weigh = kernels.weigh](const CutWindow& window, int32_t* totals) {
        weigh(window.patch, &weights->centered[window.first_tap * channels], row_stride, totals);
      },
      [=, requantize = kernels.requantize](const int32_t* totals, Index pixels, int16_t* out) {
        requantize({totals, nullptr, pixels, channels, {0, channels}}, weights->scales.columns(),
                   out, channels);
      });
}

}  // namespace

void RegisterWindows(KernelRegistry& registry) {
  registry.Add<MaxPool2D, BuildPool>(DataType::kInt16);
  registry.Add<AveragePool2D, BuildPool>(DataType::kInt16, SupportsAverage);
  registry.Add<DepthwiseConv2D, BuildDepthwise>(DataType::kInt16, SupportsDepthwise);
}

}  // namespace circlet::cpu::integer
