#include "backends/cpu/layers/int8_depthwise.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>

#include "backends/cpu/machine/dispatch.h"
#include "base/error.h"
#include "base/work_meter.h"

namespace circlet::cpu {
namespace {

constexpr Index kMaxUnblockedChannels = 96;

Index BlockChannels(Index channels) {
  return channels > kMaxUnblockedChannels ? kDepthwiseBlock : channels;
}

// Whether the direct loops end with a whole vector, and so read nothing beyond the last channel.
bool EndsWithWholeVector(const DepthwiseLayout& layout, Index channels) {
  return layout.direct &&
         ((channels - 1) % BlockChannels(channels) + 1) * layout.merging >= kDirectLanes;
}

// The weights less their zero point, as [y taps, x taps, channels].
std::vector<int16_t> CenterWeights(const ImageWindow& window, const uint8_t* data,
                                   ByteFormat format) {
  std::vector<int16_t> centered(window.y.size * window.x.size * window.channels);
  for (size_t i = 0; i < centered.size(); ++i) {
    centered[i] = static_cast<int16_t>(format.Centered(data[i]));
  }
  return centered;
}

std::vector<int32_t> SumWeights(const ImageWindow& window, const uint8_t* data, ByteFormat format,
                                Index merging) {
  std::vector<int32_t> sums(window.channels * merging);
  for (Index tap = 0; tap < window.y.size * window.x.size; ++tap) {
    for (Index c = 0; c < window.channels; ++c)
      sums[c] = WrappingAdd(sums[c], format.Centered(*data++));
  }
  for (size_t c = window.channels; c < sums.size(); ++c) sums[c] = sums[c - window.channels];
  return sums;
}

// Moves as much of each weight as fits into the place of row `row` of its lane, and returns whether
// anything is left.
template <typename Part>
bool TakeWeights(int16_t* weights, Index count, Index row, int lowest, uint32_t* lanes) {
  int left_over = 0;
  for (Index c = 0; c < count; ++c) {
    const int part = std::clamp<int>(weights[c], lowest, std::numeric_limits<Part>::max());
    lanes[c] |= uint32_t{static_cast<std::make_unsigned_t<Part>>(part)} << 8 * sizeof(Part) * row;
    weights[c] = static_cast<int16_t>(weights[c] - part);
    left_over |= weights[c];
  }
  return left_over != 0;
}

// A weight of nine bits does not fit a byte, so a tap is repeated until its weights are used up.
DepthwiseWeights::Set PackSet(const DepthwiseLayout& whole, const ImageWindow& window,
                              std::vector<int16_t> weights, Index parity) {
  const DotLayout& layout = whole.dot;
  const Index step = whole.band_step(), merged = window.channels * whole.merging;
  const auto& [y, x, channels] = window;
  const int lowest = layout.group == 2 ? INT16_MIN : layout.joins_products ? -INT8_MAX : INT8_MIN;
  DepthwiseWeights::Set set;
  std::vector<uint32_t> lanes;  // As [tap, channel].
  for (Index top = 0, bottom = 0; top < y.size; top = bottom) {
    const Index band = (parity + top * y.dilation) / step;
    while (bottom < y.size && parity + bottom * y.dilation < step * band + layout.group) ++bottom;
    for (Index column = 0; column < x.size; ++column) {
      for (bool left_over = true; left_over;) {
        left_over = false;
        set.taps.push_back({band, column});
        lanes.resize(lanes.size() + channels);
        uint32_t* lane = &lanes[lanes.size() - channels];
        for (Index row = top; row < bottom; ++row) {
          left_over |=
              (layout.group != 2
                   ? TakeWeights<int8_t>
                   : TakeWeights<int16_t>)(&weights[(row * x.size + column) * channels], channels,
                                           parity + row * y.dilation - step * band, lowest, lane);
        }
      }
    }
  }
  const Index taps = std::ssize(set.taps);
  set.lanes = AlignedArray<int32_t>(taps * RoundUp(merged, layout.lanes) * whole.lane_bytes() / 4);
  const Index overlap = EndsWithWholeVector(whole, channels) ? -merged & (layout.lanes - 1) : 0;
  for (Index lane = 0; lane < merged + overlap; ++lane) {
    const Index within = lane & (layout.lanes - 1);
    const Index c = lane - within + layout.lanes > merged ? lane - overlap : lane;
    const uint32_t* from = &lanes[c < channels ? c : c % channels];
    const auto scatter = [&]<typename Lane>(Lane* to) {
      to += (lane - within) * taps + within;
      for (Index t = 0; t < taps; ++t)
        to[t * layout.lanes] = static_cast<Lane>(from[t * window.channels]);
    };
    whole.direct ? scatter(reinterpret_cast<uint8_t*>(set.lanes.data()))
                 : scatter(set.lanes.data());
  }
  return set;
}

}  // namespace

DepthwiseLayout::DepthwiseLayout(Isa isa, const ImageWindow& window)
    : direct(IsNative(Isa::kNeon) && (!Has(isa, Feature::kDotProd) || window.y.size == 1 ||
                                      window.y.output * window.x.output < 4)),
      dot(DotLayoutOf(isa)),
      sets(1 + window.y.stride % band_step()) {
  if (direct) {
    dot.lanes = kDirectLanes;
    dot.group = 1;
    dot.joins_products = true;
  }
  const Index lanes = dot.lanes;
  if (window.x.stride == 1 && window.channels <= kMaxUnblockedChannels)
    merging = std::gcd(lanes / std::gcd(lanes, window.channels), window.x.output);
}

DepthwiseWeights::DepthwiseWeights(const DepthwiseLayout& layout, const ImageWindow& window,
                                   const uint8_t* data, ByteFormat format,
                                   const LayerArithmetic& arithmetic)
    : input(arithmetic.input),
      constants(layout.dot, arithmetic, SumWeights(window, data, format, layout.merging),
                window.y.size * window.x.size, 0) {
  const std::vector<int16_t> centered = CenterWeights(window, data, format);
  for (Index parity = 0; parity < layout.sets; ++parity)
    sets[parity] = PackSet(layout, window, centered, parity);
}

ByteDepthwiseStage::ByteDepthwiseStage(Isa isa, const Geometry& geometry,
                                       const DepthwiseWeights& weights, const ByteTail& tail)
    : ByteStage(isa, geometry, tail, BlockChannels(geometry.output.channels)),
      window_{geometry.y, geometry.x, geometry.output.channels},
      layout_(isa, window_),
      kernels_(layout_.direct ? DotKernels<DepthwiseKernels>(isa).direct
                              : DotKernels<DepthwiseKernels>(isa).by_dots),
      weights_(weights),
      block_channels_(BlockChannels(window_.channels)),
      in_place_(EndsWithWholeVector(layout_, window_.channels) && !window_.y.padded() &&
                !window_.x.padded() && layout_.dot.Flip(weights.input.is_signed) == 0),
      pixel_lanes_(in_place_ ? window_.channels : block_channels_),
      padding_row_(window_.x.input * window_.channels) {
  const ImageWindow& window = window_;
  const Index width = in_place_ ? window.x.input : window.x.Span(window.x.output);
  // Offsets within a tile are 32 bits wide.
  RequireSupported(1.0 * width * window.channels * window.y.Span(8) < 0x1p28,
                   "the window spans too much of the image");
  band_lanes_ = width * pixel_lanes_;
  // With fewer rows, too many are interleaved twice, at the foot of a tile and the head of the
  // next.
  const Index least_rows = window.y.stride == 1 ? 8 : 2;
  const Index fitting_bands =
      MachineCaches().l1 * 2 / 3 / (width * block_channels_ * layout_.lane_bytes());
  tile_rows_ = std::min(std::max(layout_.band_step() * fitting_bands / window.y.stride, least_rows),
                        window.y.output);
  std::fill(padding_row_.begin(), padding_row_.end(), weights.input.zero_byte());
  ListSites();
  const double vectors = 1.0 * window.x.output * window.channels / layout_.dot.lanes;
  const double row_cycles =
      vectors * ((layout_.direct ? 8 : 5) + 0.7 * std::ssize(tap_offsets_[0]));
  traits_ = {
      .name = "depthwise",
      .cycles = row_cycles * window.y.output + TailCycles(),
      .call_cycles = 300 + row_cycles,  // The rows around a strip are interleaved again.
      .weight_bytes =
          static_cast<Index>(4 * (weights.sets[0].lanes.size() + weights.sets[1].lanes.size())),
      .scratch_bytes =
          in_place_ ? 0
                    : layout_.lane_bytes() * (Bands(tile_rows_) * band_lanes_ + layout_.dot.lanes)};
}

Index ByteDepthwiseStage::Bands(Index output_rows) const {
  const Index step = layout_.band_step();
  Index bands = 0;
  for (Index row = std::max<Index>(output_rows - 2, 0); row < output_rows; ++row) {
    const Index top = row * window_.y.stride;
    bands = std::max(bands, top / step + weights_.sets[top % step].taps.back().band + 1);
  }
  return bands;
}

void ByteDepthwiseStage::ListSites() {
  const auto& [y, x, channels] = window_;
  for (Index parity = 0; parity < layout_.sets; ++parity) {
    for (const DepthwiseWeights::Tap& tap : weights_.sets[parity].taps) {
      tap_offsets_[parity].push_back(
          static_cast<int32_t>(tap.band * band_lanes_ + tap.column * x.dilation * pixel_lanes_));
    }
    sites_[parity] = AlignedArray<DepthwiseSite>(DivideUp(tile_rows_, layout_.sets) * x.output /
                                                 layout_.merging);
    DepthwiseSite* site = sites_[parity].data();
    for (Index row = parity; row < tile_rows_; row += layout_.sets) {
      for (Index column = 0; column < x.output; column += layout_.merging) {
        const Index input =
            row * y.stride / layout_.band_step() * band_lanes_ + column * x.stride * pixel_lanes_;
        *site++ = {static_cast<int32_t>(input),
                   static_cast<int32_t>((row * x.output + column) * channels)};
      }
    }
  }
}

void ByteDepthwiseStage::PadSides(uint8_t* bands, Index count) const {
  const Slide& x = window_.x;
  const uint32_t byte = weights_.input.zero_byte() ^ layout_.dot.Flip(weights_.input.is_signed);
  const auto fill = [&](Index first, Index size) {
    uint8_t* const lanes = bands + first * layout_.lane_bytes();
    if (layout_.dot.group != 2) {
      std::memset(lanes, static_cast<int>(byte), size * layout_.lane_bytes());
    } else {
      std::fill_n(reinterpret_cast<uint32_t*>(lanes), size, byte * 0x00010001u);
    }
  };
  const Index left = std::min(x.pad_before * block_channels_, band_lanes_);
  const Index right = left + x.Inputs({0, x.output}).size() * block_channels_;
  for (Index band = 0; band != count * band_lanes_; band += band_lanes_) {
    fill(band, left);
    fill(band + right, band_lanes_ - right);
  }
}

void ByteDepthwiseStage::Interleave(const StageCall& call, Interval rows, Interval channels) const {
  const Slide& x = window_.x;
  const auto pixels = static_cast<int>(x.Inputs({0, x.output}).size());
  if (pixels == 0) return;
  const bool one_run = block_channels_ == window_.channels;
  RowsToInterleave from = {.rows = {},
                           .runs = one_run ? 1 : pixels,
                           .count = static_cast<int>(channels.size()) * (one_run ? pixels : 1),
                           .stride = static_cast<size_t>(window_.channels),
                           .flip = layout_.dot.Flip(weights_.input.is_signed)};
  const Interval present = window_.y.Inputs(rows);
  const Index top = rows.begin * window_.y.stride - window_.y.pad_before;
  const Index lane_bytes = layout_.lane_bytes();
  uint8_t* to = call.scratch + x.pad_before * block_channels_ * lane_bytes;
  for (Index band = 0, bands = Bands(rows.size()); band < bands; ++band) {
    for (int r = 0; r < layout_.dot.group; ++r) {
      const Index row = top + layout_.band_step() * band + r;
      from.rows[r] = row >= present.begin && row < present.end
                         ? call.input.Row(row) + channels.begin
                         : padding_row_.data();
    }
    kernels_.interleave(from, to + band * band_lanes_ * lane_bytes, block_channels_);
    from.lanes_to_previous = band_lanes_;
  }
}

void ByteDepthwiseStage::Convolve(const StageCall& call, Interval rows, Interval channels) const {
  const Index sites_per_row = ShiftDown(window_.x.output, layout_.merging);
  const Index odd_rows = layout_.sets == 1 ? 0 : rows.size() / 2;
  const uint8_t* const input =
      in_place_ ? call.input.Row(rows.begin * window_.y.stride) + channels.begin : call.scratch;
  for (int parity = 0; parity < (odd_rows > 0 ? 2 : 1); ++parity) {
    const Index row_count = parity == 0 ? rows.size() - odd_rows : odd_rows;
    const DepthwisePass pass = {.input = input,
                                .output = call.output.Row(rows.begin),
                                .sites = sites_[parity].data(),
                                .site_count = static_cast<int>(row_count * sites_per_row),
                                .tap_offsets = tap_offsets_[parity].data(),
                                .taps = static_cast<int>(tap_offsets_[parity].size()),
                                .weights = weights_.sets[parity].lanes.data(),
                                .bias = weights_.constants.terms(),
                                .first_channel = static_cast<int>(channels.begin),
                                .channels = static_cast<int>(channels.size() * layout_.merging)};
    CountWork(Index{pass.site_count} * pass.channels * pass.taps);
    kernels_.convolve(pass, weights_.constants.scales());
  }
}

const Image& ByteDepthwiseStage::Compute(const StageCall& call, const Tile& tile) const {
  const Index parts = tile.rows.Parts(tile_rows_);
  if (window_.x.padded()) {
    PadSides(call.scratch, Bands(DivideUp(tile.rows.size(), parts)));
  }
  for (Index part = 0; part < parts; ++part) {
    const Interval rows = tile.rows.Part(part, parts);
    for (Index first = tile.channels.begin; first < tile.channels.end; first += block_channels_) {
      const Interval channels = {first, std::min(first + block_channels_, tile.channels.end)};
      if (!in_place_) Interleave(call, rows, channels);
      Convolve(call, rows, channels);
    }
  }
  return call.output;
}

}  // namespace circlet::cpu
