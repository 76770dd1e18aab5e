#include "backends/cpu/layers/int16_window.h"

#include <algorithm>
#include <utility>

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/word_scales.h"
#include "backends/cpu/layers/int8_pool.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/work_meter.h"

namespace circlet::cpu {
namespace {

using integer::Fold;
using integer::kSpareTotals;
using integer::Patch;
using integer::SumKernels;
using integer::WordScales;

// Totals that are finished together: few enough to stay in L1.
constexpr Index kBlockTotals = 2048;

// The part of an output pixel's window that lies within the image.
struct CutWindow {
  Patch patch;
  Index first_tap;
};

// Calls total(window, totals) for each output pixel, and then finish(totals, pixels, output) for
// several together.
template <typename Total, typename Finish>
class WordWindowStage final : public Stage {
 public:
  WordWindowStage(std::string_view name, const Geometry& geometry, Total total, Finish finish)
      : Stage(geometry),
        block_(
            std::clamp<Index>(kBlockTotals / geometry.output.channels, 1, geometry.output.width)),
        taps_(std::min(geometry.y.size, geometry.y.input) *
              std::min(geometry.x.size, geometry.x.input)),
        total_(std::move(total)),
        finish_(std::move(finish)) {
    traits_ = {.name = name,
               .cycles = (0.3 + taps_ / 16.0) * geometry.output.elements(),
               .scratch_bytes = (block_ * geometry.output.channels + kSpareTotals) * kTotalBytes};
  }

  void Run(const StageCall& call) const override {
    const auto [height, width, channels] = geometry_.output;
    auto* const totals = reinterpret_cast<int32_t*>(call.scratch);
    const Interval mine = call.Share(call.rows);
    for (Index y = mine.begin; y < mine.end; ++y) {
      const Taps rows = geometry_.y.TapsWithin(y, geometry_.y.input);
      for (Index x = 0; x < width; x += block_) {
        const Index pixels = std::min(block_, width - x);
        CountWork(pixels * channels * taps_);
        for (Index i = 0; i < pixels; ++i)
          total_(Cut(call.input, y, rows, x + i), totals + i * channels);
        finish_(totals, pixels, reinterpret_cast<int16_t*>(call.output.Row(y)) + x * channels);
      }
    }
  }

 private:
  CutWindow Cut(const Image& image, Index row, Taps rows, Index column) const {
    const auto& [input, output, y, x] = geometry_;
    const Index left = x.Position(column, 0);
    const bool inside = left >= 0 && left + x.extent() <= x.input;
    const Taps columns = inside ? Taps{0, x.size} : x.TapsWithin(column, x.input);
    if (rows.count() == 0 || columns.count() == 0) return {{image.data, input.channels, 0, 0}, 0};
    return {{image.Row(y.Position(row, rows.begin)) +
                 x.Position(column, columns.begin) * image.pixel_stride,
             input.channels, rows.count(), y.dilation * input.width * input.channels,
             columns.count(), x.dilation * input.channels},
            rows.begin * x.size + columns.begin};
  }

  const Index block_;
  const Index taps_;
  const Total total_;
  const Finish finish_;
};

template <typename Total, typename Finish>
StagePtr MakeStage(std::string_view name, const Geometry& geometry, Total total, Finish finish) {
  return std::make_unique<WordWindowStage<Total, Finish>>(name, geometry, total, finish);
}

struct WordWeights {
  explicit WordWeights(const WeightedOperands& operands)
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

}  // namespace

StagePtr MakeWordPoolStage(Isa isa, const Layer& layer) {
  const SumKernels& kernels = SimdKernels<SumKernels>(isa);
  const bool averages = layer.kind == Layer::kAveragePool;
  const auto fold = kernels.typed.int16[averages ? Fold::kSum : Fold::kMax].pixels;
  const Index channels = layer.geometry.output.channels;
  const Range<int32_t> range = PoolRange(*layer.head);
  return MakeStage(
      averages ? "average_pool" : "max_pool", layer.geometry,
      [=, divide = kernels.divide](const CutWindow& window, int32_t* totals) {
        fold(window.patch, totals);
        if (!averages) return;
        divide(totals, channels, static_cast<int32_t>(window.patch.rows * window.patch.columns));
      },
      [=, store = kernels.typed.int16.store](const int32_t* totals, Index pixels, int16_t* out) {
        store(totals, pixels * channels, range, out);
      });
}

StagePtr MakeWordDepthwiseStage(Isa isa, const Layer& layer, PlanBuilder& builder) {
  const SumKernels& kernels = SimdKernels<SumKernels>(isa);
  const WordWeights* weights =
      &builder.Packed(*layer.head, 0, [&] { return WordWeights(WeightedOperandsOf(*layer.head)); });
  const Index channels = layer.geometry.output.channels;
  const Index row_stride = layer.geometry.x.size * channels;
  return MakeStage(
      "depthwise", layer.geometry,
      [=, weigh = kernels.weigh](const CutWindow& window, int32_t* totals) {
        weigh(window.patch, &weights->centered[window.first_tap * channels], row_stride, totals);
      },
      [=, requantize = kernels.requantize](const int32_t* totals, Index pixels, int16_t* out) {
        requantize({totals, nullptr, pixels, channels, {0, channels}}, weights->scales.columns(),
                   out, channels);
      });
}

}  // namespace circlet::cpu
