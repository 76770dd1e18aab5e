#include "backends/cpu/layers/int8_pool.h"

#include <algorithm>
#include <cstdlib>

#include "backends/cpu/machine/dispatch.h"
#include "base/error.h"
#include "base/work_meter.h"

namespace circlet::cpu {

PoolLayer::PoolLayer(Isa isa, Kind kind, const ImageWindow& window, bool is_signed,
                     const ByteRange& range)
    : kernels_(SimdKernels<PoolKernels>(isa)),
      kind_(kind),
      window_(window),
      is_signed_(is_signed),
      range_(range),
      lanes_(DotLayoutOf(isa).lanes) {
  const auto& [y, x, channels] = window;
  RequireSupported(std::min(y.size, y.input) * std::min(x.size, x.input) < INT32_MAX / 256,
                   "the window has too many pixels");
}

LayerPlan PoolLayer::plan() const {
  const auto& [y, x, channels] = window_;
  const double vectors =
      1.0 * x.output * DivideUp(channels, lanes_ * (kind_ == Kind::kMax ? 4 : 1));
  return {.y = y,
          .input_row_bytes = x.input * channels,
          .output_width = x.output,
          .output_channels = channels,
          .block_channels = 4 * lanes_,
          .weight_bytes = 0,
          .scratch_bytes = static_cast<size_t>(RoundUp(channels, lanes_)) * sizeof(int32_t),
          .row_cycles = vectors * (4 + 1.0 * y.size * x.size)};
}

void PoolLayer::AverageLargeWindows(const PixelWindows& windows, int32_t* sums,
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

void PoolLayer::Run(const LayerCall& call) const {
  const auto& [y, x, channels] = window_;
  const Index first_channel = call.blocks.begin * 4 * lanes_;
  const Index row_bytes = x.input * channels;
  PixelWindows windows = {};
  windows.is_signed = is_signed_;
  windows.channels = std::min(call.blocks.end * 4 * lanes_, channels) - first_channel;
  windows.row_stride = row_bytes;
  windows.column_stride = channels;
  windows.step = x.stride * channels;
  uint8_t* out = call.output + first_channel;
  for (Index row = call.rows.begin; row < call.rows.end; ++row) {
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
        windows.data +=
            (rows.begin - call.input.first) * row_bytes + columns.begin * channels + first_channel;
      }
      if (kind_ == Kind::kMax) {
        kernels_.max(windows, range_, out + column * channels);
      } else if (windows.rows * windows.columns <= kMaxAveragedPixels) {
        kernels_.average(windows, range_, out + column * channels);
      } else {
        AverageLargeWindows(windows, reinterpret_cast<int32_t*>(call.scratch),
                            out + column * channels);
      }
    }
    out += x.output * channels;
  }
}

}  // namespace circlet::cpu
