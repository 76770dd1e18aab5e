#include "backends/cpu/layers/int8_pool.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/kernels/int8_pool.h"
#include "backends/cpu/kernels/integer_sum.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/error.h"
#include "base/work_meter.h"
#include "ops/math/reduction.h"
#include "ops/nn/pool.h"

namespace circlet::cpu {
namespace {

class BytePoolStage final : public ByteStage {
 public:
  BytePoolStage(Isa isa, const Geometry& geometry, const BoundNode& pool, const ByteTail& tail)
      : ByteStage(isa, geometry, tail, VectorBytes(isa)),
        kernels_(SimdKernels<PoolKernels>(isa)),
        is_max_(pool.Is<MaxPool2D>()),
        is_signed_(FormatOf(pool.Input(0)).is_signed),
        range_(ByteRangeOf(0, PoolRange(pool))) {
    const auto& [input, output, y, x] = geometry;
    RequireSupported(std::min(y.size, y.input) * std::min(x.size, x.input) < INT32_MAX / 256,
                     "the window has too many pixels");
    const Index lanes = VectorBytes(isa) / kTotalBytes;
    const double vectors =
        1.0 * output.pixels() * DivideUp(output.channels, is_max_ ? VectorBytes(isa) : lanes);
    traits_ = {.name = is_max_ ? "max_pool" : "average_pool",
               .cycles = vectors * (4 + 1.0 * y.size * x.size) + TailCycles(),
               .scratch_bytes = RoundUp(output.channels, lanes) * kTotalBytes};
  }

 private:
  const Image& Compute(const StageCall& call, const Tile& tile) const override;
  void AverageLargeWindows(const PixelWindows& windows, int32_t* sums, uint8_t* out) const;

  const PoolKernels& kernels_;
  const bool is_max_;
  const bool is_signed_;
  const ByteRange range_;
};

void BytePoolStage::AverageLargeWindows(const PixelWindows& windows, int32_t* sums,
                                        uint8_t* out) const {
  const Index pixels = windows.rows * windows.columns;
  PixelWindows window = windows;
  for (Index w = 0; w < windows.count; ++w, out += windows.column_stride) {
    window.data = windows.data + w * windows.step;
    kernels_.sum(window, sums);
    for (Index c = 0; c < windows.channels; ++c) {
      const Index average = (sums[c] + (sums[c] > 0 ? pixels : -pixels) / 2) / pixels;
      out[c] = static_cast<uint8_t>(std::clamp<Index>(average, range_.min, range_.max));
    }
  }
}

const Image& BytePoolStage::Compute(const StageCall& call, const Tile& tile) const {
  const auto& [input, output, y, x] = geometry_;
  const Index channels = input.channels;
  PixelWindows windows = {};
  windows.is_signed = is_signed_;
  windows.channels = tile.channels.size();
  windows.row_stride = call.input.row_stride;
  windows.column_stride = channels;
  windows.step = x.stride * channels;
  for (Index row = tile.rows.begin; row < tile.rows.end; ++row) {
    uint8_t* out = call.output.Row(row) + tile.channels.begin;
    const Interval rows = y.Inputs({row, row + 1});
    windows.rows = rows.size();
    CountWork(x.output * windows.channels * windows.rows * x.size);
    for (Index column = 0; column < x.output; column += windows.count) {
      const Interval columns = x.Inputs({column, column + 1});
      windows.columns = columns.size();
      // Windows that the edges do not cut go together.
      const Index uncut = 1 + (x.input - columns.end) / x.stride;
      windows.count = columns.size() == x.size ? std::min(uncut, x.output - column) : 1;
      windows.data = call.input.data;
      if (!rows.empty() && !columns.empty()) {
        windows.data = call.input.Row(rows.begin) + columns.begin * channels + tile.channels.begin;
      }
      if (is_max_) {
        kernels_.max(windows, range_, out + column * channels);
      } else if (windows.rows * windows.columns <= kMaxAveragedPixels) {
        kernels_.average(windows, range_, out + column * channels);
      } else {
        AverageLargeWindows(windows, reinterpret_cast<int32_t*>(call.scratch),
                            out + column * channels);
      }
    }
  }
  return call.output;
}

class ByteMeanStage final : public Stage {
 public:
  ByteMeanStage(Isa isa, const Extent& input, const BoundNode& mean)
      : Stage({input, input}),
        kernels_(SimdKernels<integer::SumKernels>(isa)),
        type_(mean.Input(0).dtype),
        offset_(static_cast<int32_t>(mean.Input(0).zero_point() * input.pixels())),
        multiplier_(MeanMultiplier(mean.Input(0), mean.Output(), input.pixels())),
        zero_point_(mean.Output().zero_point()) {
    traits_ = {.name = "mean",
               .cycles = 1.0 * input.elements() * kTotalBytes / VectorBytes(isa),
               .scratch_bytes = (input.channels + integer::kSpareTotals) * kTotalBytes};
  }

  void Run(const StageCall& call) const override {
    const Interval rows = call.Share(call.rows);
    if (rows.empty()) return;
    const auto [height, width, channels] = geometry_.input;
    kernels_.typed[type_][integer::Fold::kSum].pixels(
        {call.input.Row(rows.begin), channels, 1, 0, rows.size() * width, channels},
        reinterpret_cast<int32_t*>(call.scratch));
    AddTotals(call.scratch, call.output.data);
  }

  void Conclude(const Image& totals, Index tasks, uint8_t* result) const override {
    for (Index task = 1; task < tasks; ++task) AddTotals(totals.Row(task), totals.data);
    auto* sums = reinterpret_cast<int32_t*>(totals.data);
    const Index channels = geometry_.input.channels;
    kernels_.rescale(sums, channels, offset_, multiplier_, zero_point_, RangeOf(type_));
    kernels_.typed[type_].store(sums, channels, RangeOf(type_), result);
  }

 private:
  // In whole vectors, which the compiler then uses.
  void AddTotals(const uint8_t* __restrict from, uint8_t* __restrict to) const {
    const Index count = RoundUp(geometry_.input.channels, integer::kSpareTotals);
    for (Index c = 0; c < count; ++c)
      reinterpret_cast<uint32_t*>(to)[c] += reinterpret_cast<const uint32_t*>(from)[c];
  }

  const integer::SumKernels& kernels_;
  const DataType type_;
  const int32_t offset_;
  const Multiplier multiplier_;
  const int32_t zero_point_;
};

}  // namespace

Range<int32_t> PoolRange(const BoundNode& pool) {
  const auto* max = pool.As<MaxPool2D>();
  return QuantizedRange(max ? max->activation : pool.As<AveragePool2D>()->activation,
                        pool.Output());
}

StagePtr MakeBytePoolStage(Isa isa, const Geometry& geometry, const BoundNode& pool,
                           const ByteTail& tail) {
  return std::make_unique<BytePoolStage>(isa, geometry, pool, tail);
}

StagePtr MakeByteMeanStage(Isa isa, const Extent& input, const BoundNode& mean) {
  return std::make_unique<ByteMeanStage>(isa, input, mean);
}

}  // namespace circlet::cpu
