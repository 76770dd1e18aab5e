#include "backends/cpu/layers/conv_stage.h"

#include <cstring>
#include <vector>

#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/layers/packing_stage.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/work_meter.h"

namespace circlet::cpu::f32 {
namespace {

constexpr Index kLeastPositions = 96;  // To make a pass over the weights worth while.

// With few output channels most lanes would idle. Then several neighbouring outputs are computed
// as the channels of one, by a wider filter that is zero where they do not overlap.
Index ChooseFold(const Geometry& geometry, const FilterLayout& layout, Index lanes) {
  const Slide& x = geometry.x;
  const Index channels = geometry.output.channels;
  if (layout.order == FloatFilter::kInputMajor || layout.groups != 1 || x.dilation != 1 ||
      x.stride >= x.size || channels > 2 * lanes || layout.halves)
    return 1;
  const auto cycles = [&](Index fold) {
    const Index vectors = DivideUp(fold * channels, lanes);
    const Index depth =
        geometry.y.size * (x.size + (fold - 1) * x.stride) * geometry.input.channels;
    // A single vector is bound by loads. Folded results take another pass.
    const double product = vectors == 1 ? 1.3 * depth : 1.0 * vectors * depth;
    return DivideUp(geometry.output.width, fold) * (product + (fold > 1 ? 8 * vectors : 0));
  };
  Index best = 1;
  for (Index fold = 2; fold * channels <= 3 * lanes; ++fold) {
    if (cycles(fold) < cycles(best)) best = fold;
  }
  return cycles(best) < 0.9 * cycles(1) ? best : 1;
}

Slide Folded(Slide x, Index fold) {
  x.output = DivideUp(x.output, fold);
  x.size += (fold - 1) * x.stride;
  x.stride *= fold;
  return x;
}

class ConvStage final : public PackingStage<FloatFilter> {
 public:
  ConvStage(Isa isa, const Geometry& geometry, const FilterLayout& layout, const Tail& tail);

  Index Divide(Index parts) override;
  void Compute(const FloatCall& call) const override;

 private:
  Index group_inputs() const { return geometry_.input.channels / layout_.groups; }
  Index group_floats() const { return gemm_.padded_cols() + gemm_.packed_floats(); }

  bool is_vector() const { return geometry_.output.height * line_ == 1; }

  void ListSegments();
  std::span<const float> WeightsFrom(const float* weights, Index unit) const;
  bool AllFinite(const FloatImage& input, Interval rows) const;
  void SkipGaps(const float* weights, const Rows& windows, Interval panels,
                const MapArgs& results) const;
  void PadInput(const FloatImage& input, Interval rows, float* padded) const;
  Rows Windows(const FloatCall& call, Interval rows) const;
  void RunChunk(const FloatCall& call, Interval rows, Interval positions, Interval units) const;
  void Unfold(const FloatCall& call, const float* folded, Interval positions) const;

  const FilterLayout layout_;
  const Tail tail_;
  const Index fold_;
  const Slide x_;     // After folding.
  const Index line_;  // Rows of the product for each row of the output.
  const Gemm gemm_;
  const decltype(FloatLoops::narrow) narrow_;  // Null unless the input is rounded to pairs.
  const Index pixel_words_;                    // Of the input as it is multiplied.
  const PixelKernels& pixel_kernels_;
  bool padded_;     // Whether any window leaves the input.
  bool pointwise_;  // One pixel, and not padded: the input is read in place at any stride.
  Index padded_width_;
  Index chunk_rows_;  // The most that the scratch memory serves.
  Index padded_floats_ = 0;
  std::vector<Index> segments_;
  Split split_;
  bool pieces_by_units_ = false;  // Otherwise by positions.
};

ConvStage::ConvStage(Isa isa, const Geometry& geometry, const FilterLayout& layout,
                     const Tail& tail)
    : PackingStage(ConvFilterOf(isa, geometry, layout), geometry),
      layout_(layout),
      tail_(tail),
      fold_(filter_.fold),
      x_(Folded(geometry.x, fold_)),
      line_(x_.output),
      gemm_(filter_.MakeGemm()),
      narrow_(filter_.kernel().floats().narrow),
      pixel_words_(geometry.input.channels / (narrow_ ? 2 : 1)),
      pixel_kernels_(SimdKernels<PixelKernels>(isa)) {
  const Extent& input = geometry.input;
  const Index height = geometry.output.height;
  const Interval rows = geometry.y.Under({0, height});
  const Interval columns = x_.Under({0, line_});
  padded_ =
      rows.begin < 0 || columns.begin < 0 || rows.end > input.height || columns.end > input.width;
  const bool one_pixel = !padded_ && geometry.y.size == 1 && x_.size == 1;
  pointwise_ = one_pixel && !narrow_;
  padded_width_ = x_.pad_before + std::max(input.width, columns.end);
  chunk_rows_ = height;
  if (!pointwise_) {
    const Index row_floats = padded_width_ * pixel_words_;
    const Index fitting = MachineCaches().l2 / 4 / kFloatBytes / row_floats / geometry.y.stride;
    chunk_rows_ = std::min(height, std::max(fitting, DivideUp(kLeastPositions, line_)));
    padded_floats_ = RoundUp(geometry.y.Under({0, chunk_rows_}).size() * row_floats, kLineFloats);
  }
  ListSegments();
  constexpr double kTileOverhead = 4;  // In steps of the depth.
  const Index vectors = layout.groups * gemm_.padded_cols() / gemm_.lanes();
  const MicroKernel& kernel = filter_.kernel();
  const double steps = gemm_.depth() * (narrow_ || layout.halves ? 2 : 1) / kernel.floats().speedup;
  traits_ = {.name = narrow_     ? (one_pixel ? "fast_gemm" : "fast_conv")
                     : one_pixel ? "gemm"
                     : fold_ > 1 ? "folded_conv"
                                 : "conv",
             .cycles = 0.5 * (steps + kTileOverhead) * height * line_ * vectors,
             .weight_bytes = kFloatBytes * (layout.groups * group_floats()),
             .packs = true,
             .scratch_bytes = kFloatBytes * (padded_floats_ +
                                             (fold_ > 1 ? chunk_rows_ * line_ * gemm_.cols() : 0)),
             .in_place = true};
  // Each strip decodes the weights again, which takes as long as a few rows.
  if (kernel.floats().decode != nullptr) traits_.call_cycles += 1.5 * gemm_.depth() * vectors;
}

// A row of the window is one segment if its taps lie end to end.
void ConvStage::ListSegments() {
  const bool joined = x_.dilation == 1 && layout_.groups == 1;
  for (Index y = 0; y < geometry_.y.size; ++y) {
    for (Index x = 0; x < (joined ? 1 : x_.size); ++x) {
      const Index pixel = y * geometry_.y.dilation * padded_width_ + x * x_.dilation;
      segments_.push_back(pixel * pixel_words_);
    }
  }
}

// Rows of the product keep a thread on the pixels that it has made; columns spare it weights.
Index ConvStage::Divide(Index parts) {
  // Weights are prefetched during the work. Pixels from another core's cache are waited for.
  constexpr double kWeightsPerCycle = 8, kPixelFloatsPerCycle = 1.5;
  const Index positions = geometry_.output.height * line_;
  const Index units = fold_ > 1 ? 1 : layout_.groups * gemm_.panels().size();
  split_ = BestSplit(parts, units, [&](Split split) {
    const double rows = 1.0 * DivideUp(positions, split.row_parts) / positions;
    const double cols = 1.0 * DivideUp(units, split.col_parts) / units;
    const double crossing =
        (1 - cols) * rows * (geometry_.input.elements() + geometry_.output.elements() * cols);
    return traits_.cycles * rows * cols + crossing / kPixelFloatsPerCycle +
           packed_floats() * cols / kWeightsPerCycle;
  });
  // Each piece of the units would pad the input again, and each of the positions read the weights.
  const Index stretches = positions / split_.row_parts / kLeastPositions;
  const Index part_units = units / split_.col_parts;
  pieces_by_units_ = stretches < std::min<Index>(part_units, pointwise_ ? 16 : 4);
  return pieces_by_units_ ? part_units : stretches;
}

// Copies input `rows`, which may lie outside the image, densely and with zeros around them.
void ConvStage::PadInput(const FloatImage& input, Interval rows, float* padded) const {
  const auto [height, width, channels] = geometry_.input;
  const Index row_floats = padded_width_ * pixel_words_;
  const Index before = x_.pad_before * pixel_words_;
  for (Index y = rows.begin; y < rows.end; ++y, padded += row_floats) {
    if (y < 0 || y >= height) {
      std::fill_n(padded, row_floats, 0.0f);
      continue;
    }
    std::fill_n(padded, before, 0.0f);
    if (narrow_) {
      const Index run = input.pixel_stride == channels ? width : 1;
      const float* row = input.Row(y);
      for (Index x = 0; x < width; x += run)
        narrow_(row + x * input.pixel_stride, run * channels, padded + before + x * pixel_words_);
    } else if (input.pixel_stride == channels) {
      std::memcpy(padded + before, input.Row(y), width * channels * kFloatBytes);
    } else {
      pixel_kernels_.map({.pixels = width,
                          .channels = channels,
                          .input = input.Row(y),
                          .input_stride = input.pixel_stride,
                          .output = padded + before,
                          .output_stride = channels});
    }
    std::fill(padded + before + width * pixel_words_, padded + row_floats, 0.0f);
  }
}

// The windows of output `rows`: in place if they can be, or else in the scratch memory.
Rows ConvStage::Windows(const FloatCall& call, Interval rows) const {
  const Index channels = geometry_.input.channels;
  const Interval under = geometry_.y.Under(rows);
  FloatImage source = call.input;
  if (pointwise_ || (!padded_ && !narrow_ && source.pixel_stride == channels &&
                     source.RunEnd(under.begin) >= under.end)) {
    source.data = source.Row(under.begin);
  } else {
    PadInput(call.input, under, call.scratch);
    source = {call.scratch, pixel_words_, padded_width_ * pixel_words_};
  }
  const Index stride = x_.stride * source.pixel_stride;
  const Index gap = geometry_.y.stride * source.row_stride - line_ * stride;
  return {.data = source.data,
          .stride = stride,
          .line_rows = gap == 0 ? 0 : line_,
          .line_gap = gap,
          .segments = segments_.data(),
          .segment_count = static_cast<Index>(segments_.size())};
}

void ConvStage::Unfold(const FloatCall& call, const float* folded, Interval positions) const {
  const Index channels = geometry_.output.channels;
  for (Index at = positions.begin; at < positions.end;) {
    const Index y = at / line_;
    const Index x = at % line_ * fold_;
    const Index count = std::min(positions.end, (y + 1) * line_) - at;
    const Index pixels = std::min(count * fold_, geometry_.output.width - x);
    pixel_kernels_.map(FinishPixels(call, tail_, y, x, pixels, channels,
                                    folded + (at - positions.begin) * gemm_.cols(), channels));
    at += count;
  }
}

bool ConvStage::AllFinite(const FloatImage& input, Interval rows) const {
  const auto [height, width, channels] = geometry_.input;
  const bool dense = input.pixel_stride == channels;
  for (Index y = rows.begin; y < rows.end; ++y) {
    for (Index x = 0; x < (dense ? 1 : width); ++x) {
      if (!pixel_kernels_.all_finite(input.Row(y) + x * input.pixel_stride,
                                     dense ? width * channels : channels))
        return false;
    }
  }
  return true;
}

// The zero in a gap times a NaN or an infinity is NaN. So this computes the product's rows that
// hold one again, a tap at a time. `results` maps all of its rows in place, as the product did.
void ConvStage::SkipGaps(const float* weights, const Rows& windows, Interval panels,
                         const MapArgs& results) const {
  const Index inputs = group_inputs();
  for (Index row = 0; row < results.pixels; ++row) {
    const float* window = windows.Skip(row).data;
    if (std::all_of(segments_.begin(), segments_.end(), [&](Index segment) {
          return pixel_kernels_.all_finite(window + segment, x_.size * inputs);
        })) {
      continue;
    }
    MapArgs one = results;
    one.pixels = 1;
    one.input = one.output += row * results.output_stride;
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      const Interval cols = gemm_.PanelCols(panel);
      const Index width = RoundUp(cols.size(), gemm_.lanes());
      std::copy(weights + cols.begin, weights + cols.end, one.output + cols.begin);
      CountWork(gemm_.depth() * width);
      for (Index tap = 0; tap < geometry_.y.size * x_.size; ++tap) {
        const float* pixel = window + segments_[tap / x_.size] + tap % x_.size * inputs;
        const float* from =
            weights + gemm_.padded_cols() + cols.begin * gemm_.depth() + tap * inputs * width;
        for (Index first = cols.begin; first < cols.end;
             first += kLineFloats, from += kLineFloats) {
          const Index count = std::min(kLineFloats, cols.end - first);
          float sums[kLineFloats];
          pixel_kernels_.weigh(pixel, from, width, inputs, count, sums);
          for (Index i = 0; i < count; ++i) {
            if (filter_.FindTap(first + i, tap / x_.size, tap % x_.size))
              one.output[first + i] += sums[i];
          }
        }
      }
      pixel_kernels_.map(OnlyChannels(one, cols));
    }
  }
}

// `positions` are rows of the product within output `rows`; `units` are panels, group by group.
void ConvStage::RunChunk(const FloatCall& call, Interval rows, Interval positions,
                         Interval units) const {
  const Index skipped = positions.begin - rows.begin * line_;
  const Rows windows = Windows(call, rows).Skip(skipped);
  const bool skips_gaps = filter_.has_gaps() && !AllFinite(call.input, InputRows(rows));
  const auto skip_gaps = [&](Interval panels, float* results, Index stride, Activation activation) {
    SkipGaps(call.weights, windows, panels,
             {.pixels = positions.size(),
              .output = results,
              .output_stride = stride,
              .activation = activation});
  };
  if (fold_ > 1) {
    float* folded = call.scratch + padded_floats_;
    gemm_.Run({.rows = positions.size(),
               .a = windows,
               .b = call.weights + gemm_.padded_cols(),
               .c = folded,
               .c_stride = gemm_.cols(),
               .bias = call.weights,
               .may_be_vector = is_vector()});
    if (skips_gaps) skip_gaps(gemm_.panels(), folded, gemm_.cols(), {});
    return Unfold(call, folded, positions);
  }
  const Index panels = gemm_.panels().size();
  for (Index group = units.begin / panels; group * panels < units.end; ++group) {
    const Index first = group * gemm_.cols();
    const float* weights = call.weights + group * group_floats();
    GemmArgs args = {.rows = positions.size(),
                     .a = windows,
                     .b = weights + gemm_.padded_cols(),
                     .c = call.output.Row(rows.begin) + skipped * call.output.pixel_stride + first,
                     .c_stride = call.output.pixel_stride,
                     .bias = weights,
                     .activation = tail_.activation,
                     .may_be_vector = is_vector(),
                     .upcoming = call.upcoming};
    args.a.data += group * group_inputs();
    if (args.activation.slopes) args.activation.slopes += first;
    if (tail_.addend_channels > first) {
      args.addend = call.addend.Row(rows.begin) + skipped * call.addend.pixel_stride + first;
      args.addend_stride = call.addend.pixel_stride;
      args.addend_cols = std::min(tail_.addend_channels - first, gemm_.cols());
    }
    gemm_.Run(args, {std::max<Index>(units.begin - group * panels, 0),
                     std::min(units.end - group * panels, panels)});
    if (skips_gaps) skip_gaps(units, args.c, args.c_stride, tail_.activation);
  }
}

std::span<const float> ConvStage::WeightsFrom(const float* weights, Index unit) const {
  const Index panels = gemm_.panels().size();
  const Interval cols = gemm_.PanelCols(unit % panels);
  return {
      weights + unit / panels * group_floats() + gemm_.padded_cols() + cols.begin * gemm_.words(),
      static_cast<size_t>(cols.size() * gemm_.words())};
}

void ConvStage::Compute(const FloatCall& whole) const {
  if (whole.part >= split_.row_parts * split_.col_parts) return;
  const Interval all = {whole.rows.begin * line_, whole.rows.end * line_};
  Interval positions = all.Part(whole.part / split_.col_parts, split_.row_parts);
  Interval units = Interval{0, layout_.groups * gemm_.panels().size()}.Part(
      whole.part % split_.col_parts, split_.col_parts);
  FloatCall call = whole;
  if (call.piece.count > 1) {
    Interval& cut = pieces_by_units_ ? units : positions;
    cut = call.piece.Of(cut);
    if (call.piece.index + 1 < call.piece.count)
      call.upcoming = WeightsFrom(call.weights, pieces_by_units_ ? units.end : units.begin);
  }
  const Index last_row = DivideUp(positions.end, line_);
  for (Index at = positions.begin; at < positions.end;) {
    const Index y = at / line_;
    Index end = std::min({last_row, y + chunk_rows_, call.output.RunEnd(y), call.addend.RunEnd(y)});
    if (pointwise_)
      end = std::min(end, DivideUp(call.input.RunEnd(y * geometry_.y.stride), geometry_.y.stride));
    const Interval chunk = {at, std::min(positions.end, end * line_)};
    RunChunk(call, {y, end}, chunk, units);
    at = chunk.end;
  }
}

}  // namespace

FloatFilter ConvFilterOf(Isa isa, const Geometry& geometry, const FilterLayout& layout) {
  const Index fold = ChooseFold(geometry, layout, VectorBytes(isa) / kFloatBytes);
  const Index per_word = layout.halves ? 2 : 1;
  FloatFilter filter = {
      .isa = static_cast<Index>(isa),
      .order = layout.order,
      .groups = layout.groups,
      .inputs = per_word * geometry.input.channels / layout.groups - layout.odd_input,
      .outputs = per_word * geometry.output.channels,
      .y_taps = geometry.y.size,
      .x_taps = geometry.x.size,
      .fold = fold,
      .fold_step = fold > 1 ? geometry.x.stride : 0,
      .y_phases = {layout.y.size, layout.y.stride},
      .x_phases = {layout.x.size, layout.x.stride}};
  if (layout.halves) {
    filter.kernel_input = filter.kernel_weights = static_cast<Index>(DataType::kFloat16);
  } else if (layout.constant != nullptr) {
    filter.ChooseKernel(*layout.constant, layout.fast);
  }
  return filter;
}

FloatStagePtr MakeConvStage(Isa isa, const Geometry& geometry, const FilterLayout& layout,
                            const Tail& tail) {
  return std::make_unique<ConvStage>(isa, geometry, layout, tail);
}

}  // namespace circlet::cpu::f32
