#include "backends/cpu/layers/winograd_stage.h"

#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/kernels/winograd.h"
#include "backends/cpu/layers/outliers.h"
#include "backends/cpu/layers/packing_stage.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/work_meter.h"

namespace circlet::cpu::f32 {
namespace {

// An odd number of cache lines, so that what lies this far apart spreads over all cache sets.
Index Spread(Index floats) { return (DivideUp(floats, kLineFloats) | 1) * kLineFloats; }

// The bias, and then each panel as [input channel][tap][column].
struct WinogradFilter {
  static constexpr std::string_view kName = "winograd";
  static constexpr int kVersion = 1;
  Index isa, inputs, taps, outputs, least_panels;

  static WinogradFilter Of(Isa isa, const Geometry& geometry, Index parts) {
    WinogradFilter filter = {static_cast<Index>(isa), geometry.input.channels,
                             geometry.y.size * geometry.x.size, geometry.output.channels, parts};
    filter.least_panels = filter.MakeGemm().panels().size();  // So that like layouts share a key.
    return filter;
  }
  Gemm MakeGemm() const { return {static_cast<Isa>(isa), taps * inputs, outputs, least_panels}; }
  uint64_t bytes() const {
    return kFloatBytes * (MakeGemm().padded_cols() + MakeGemm().packed_floats());
  }
  void Fill(PackingSources sources, std::byte* packed) const {
    FillFromFloats(*this, sources, packed);
  }

  void Pack(const float* filter, const float* bias, float* packed) const {
    const Gemm gemm = MakeGemm();
    const auto pack_columns = SimdKernels<GemmKernels>(static_cast<Isa>(isa)).pack_columns;
    std::fill_n(packed, gemm.padded_cols(), 0.0f);
    if (bias != nullptr) std::copy_n(bias, outputs, packed);
    for (Index panel = 0; panel < gemm.panels().end; ++panel) {
      const Interval cols = gemm.PanelCols(panel);
      const Index width = RoundUp(cols.size(), gemm.lanes());
      float* to = packed + gemm.padded_cols() + cols.begin * gemm.depth();
      for (Index tap = 0; tap < taps; ++tap) {
        pack_columns(filter + cols.begin * gemm.depth() + tap * inputs, gemm.depth(), inputs,
                     cols.size(), to + tap * width, taps * width);
      }
    }
  }
};

class WinogradStage final : public PackingStage<WinogradFilter> {
 public:
  WinogradStage(Isa isa, const Geometry& geometry, const WinogradVariant& variant, const Tail& tail,
                Index parts);

  Index Divide(Index parts) override;
  void Compute(const FloatCall& call) const override;

 private:
  // Each of the first three holds a matrix for each point.
  struct Scratch {
    float* inputs;    // [tile][input channel]
    float* products;  // [tile][column of the panel]
    float* filters;   // [input channel of the piece][column], for one row of points.
    float* zeros;     // A pixel of padding.
    float* direct;    // For the tiles that are convolved directly.
    bool* outliers;   // Which tiles of the block those are.
  };

  Index inputs() const { return geometry_.input.channels; }
  Index taps() const { return geometry_.y.size * geometry_.x.size; }
  Interval RowsOf(Index tile) const {
    const Index top = tile / tiles_across_ * variant_.vertical.outputs;
    return {top, top + variant_.vertical.outputs};
  }
  Interval ColumnsOf(Index tile) const {
    const Index left = tile % tiles_across_ * variant_.horizontal.outputs;
    return {left, left + variant_.horizontal.outputs};
  }
  Index DirectFloats() const;
  void ConvolveDirectly(const FloatCall& call, Index tile, Interval panels, float* scratch) const;
  double Cycles(Split split) const;
  Split Share(Index parts) const;
  void TransformInputs(const FloatImage& input, Interval tiles, const Scratch& scratch) const;
  void Multiply(const float* panel, const float* next_panel, Index width, Index tiles,
                const Scratch& scratch) const;
  void TransformOutputs(const FloatCall& call, Interval tiles, Interval cols,
                        const float* products) const;

  const WinogradVariant& variant_;
  const Tail tail_;
  const Gemm gemm_;
  const PixelKernels& pixel_kernels_;
  const Index points_;
  const Index row_points_;  // A filter of one column counts as one row.
  const Index tiles_across_;
  const Index tiles_;
  Index block_tiles_;
  Index piece_;  // Input channels whose filters are transformed at once.
  Index tile_stride_;
  Index input_stride_;  // From point to point, like the next two.
  Index product_stride_;
  Index filter_stride_;
  Split split_;
};

WinogradStage::WinogradStage(Isa isa, const Geometry& geometry, const WinogradVariant& variant,
                             const Tail& tail, Index parts)
    : PackingStage(WinogradFilter::Of(isa, geometry, parts), geometry),
      variant_(variant),
      tail_(tail),
      gemm_(filter_.MakeGemm()),
      pixel_kernels_(SimdKernels<PixelKernels>(isa)),
      points_(variant.vertical.points() * variant.horizontal.points()),
      row_points_(geometry.x.size == 1 ? points_ : variant.horizontal.points()),
      tiles_across_(DivideUp(geometry.output.width, variant.horizontal.outputs)),
      tiles_(tiles_across_ * DivideUp(geometry.output.height, variant.vertical.outputs)) {
  // A block of tiles should stay in L2, but each block transforms the filters anew.
  constexpr Index kLeastTiles = 30;
  constexpr Index kMostTiles = 96;
  constexpr Index kMostPiece = 128;
  const Index width = RoundUp(gemm_.PanelCols(0).size(), gemm_.lanes());
  const Index fitting = MachineCaches().l2 / 2 / (points_ * (inputs() + width) * kFloatBytes);
  block_tiles_ = std::min(tiles_, std::clamp(fitting, kLeastTiles, kMostTiles));
  piece_ = DivideUp(inputs(), DivideUp(inputs(), kMostPiece));
  tile_stride_ = Spread(inputs());
  input_stride_ = Spread(block_tiles_ * tile_stride_);
  product_stride_ = Spread(block_tiles_ * width);
  filter_stride_ = Spread(piece_ * width);
  traits_ = {.name = "winograd",
             .cycles = Cycles(Share(parts)) * parts,
             .weight_bytes = static_cast<Index>(filter_.bytes()),
             .packs = true,
             .scratch_bytes = kFloatBytes * (points_ * (input_stride_ + product_stride_) +
                                             row_points_ * filter_stride_ + inputs() +
                                             DirectFloats() + block_tiles_),
             .chains = false};
}

double WinogradStage::Cycles(Split split) const {
  // For one vector at one point. Transformed filters pass through L2, at so many bytes a cycle.
  constexpr double kMultiply = 0.55, kImageTransform = 5;
  const double filter_transform = std::max(gemm_.lanes() * kFloatBytes / 16.0, 2.0);
  const Index panels = gemm_.panels().size();
  const double tiles = DivideUp(tiles_, split.row_parts);
  const double blocks = DivideUp(DivideUp(tiles_, split.row_parts), block_tiles_);
  const double vectors =
      1.0 * gemm_.padded_cols() / gemm_.lanes() * DivideUp(panels, split.col_parts) / panels;
  return points_ * (inputs() * vectors * (tiles * kMultiply + blocks * filter_transform) +
                    tiles * (DivideUp(inputs(), gemm_.lanes()) + vectors) * kImageTransform);
}

Split WinogradStage::Share(Index parts) const {
  return BestSplit(parts, gemm_.panels().size(), [&](Split split) { return Cycles(split); });
}

// A unit is one panel for one block of tiles.
Index WinogradStage::Divide(Index parts) {
  split_ = Share(parts);
  return DivideUp(tiles_ / split_.row_parts, block_tiles_) *
         (gemm_.panels().size() / split_.col_parts);
}

void WinogradStage::TransformInputs(const FloatImage& input, Interval tiles,
                                    const Scratch& scratch) const {
  for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
    const Index top = RowsOf(tile).begin - geometry_.y.pad_before;
    const Index left = ColumnsOf(tile).begin - geometry_.x.pad_before;
    const Index across = variant_.horizontal.points();
    const Interval inside = {std::max<Index>(left, 0),
                             std::min(left + across, geometry_.input.width)};
    const float* pixels[WinogradVariant::kMaxPoints];
    const float** pixel = pixels;
    for (Index y = top; y < top + variant_.vertical.points(); ++y) {
      pixel = std::fill_n(pixel, across, scratch.zeros);
      if (y < 0 || y >= geometry_.input.height) continue;
      const float* const row = input.Row(y);
      for (Index x = inside.begin; x < inside.end; ++x)
        pixel[x - left - across] = row + x * input.pixel_stride;
    }
    const TileEnergy energy = variant_.transform_input(
        pixels, inputs(), scratch.inputs + (tile - tiles.begin) * tile_stride_, input_stride_);
    scratch.outliers[tile - tiles.begin] =
        !WithinEnergyRatio(energy.total, energy.least) &&
        HasOutlier(pixel_kernels_, geometry_, input, RowsOf(tile), ColumnsOf(tile), energy.total,
                   scratch.direct);
  }
}

Index WinogradStage::DirectFloats() const {
  const Index rows = variant_.vertical.outputs, columns = variant_.horizontal.outputs;
  return std::max(rows * columns * (gemm_.depth() + gemm_.cols()),
                  OutlierFloats(geometry_, rows, columns));
}

// The packed filter is also the right operand for windows that are copied as [channel][tap].
void WinogradStage::ConvolveDirectly(const FloatCall& call, Index tile, Interval panels,
                                     float* scratch) const {
  const auto& [input, output, y, x] = geometry_;
  const Index top = RowsOf(tile).begin, left = ColumnsOf(tile).begin;
  const Index width = std::min(ColumnsOf(tile).end, output.width) - left;
  const Index pixels = width * (std::min(RowsOf(tile).end, output.height) - top);
  float* const sums = scratch + pixels * gemm_.depth();
  std::fill(scratch, sums, 0.0f);
  for (Index p = 0; p < pixels; ++p) {
    for (Index tap = 0; tap < taps(); ++tap) {
      const Index row = y.Position(top + p / width, tap / x.size);
      const Index column = x.Position(left + p % width, tap % x.size);
      if (row < 0 || row >= input.height || column < 0 || column >= input.width) continue;
      const float* from = call.input.Row(row) + column * call.input.pixel_stride;
      float* to = scratch + p * gemm_.depth() + tap;
      for (Index c = 0; c < inputs(); ++c) to[c * taps()] = from[c];
    }
  }
  gemm_.Run({.rows = pixels,
             .a = {.data = scratch, .stride = gemm_.depth()},
             .b = call.weights + gemm_.padded_cols(),
             .c = sums,
             .c_stride = gemm_.cols(),
             .bias = call.weights,
             .may_be_vector = false},
            panels);
  const Interval cols = {gemm_.PanelCols(panels.begin).begin, gemm_.PanelCols(panels.end - 1).end};
  for (Index p = 0; p < pixels; p += width) {
    pixel_kernels_.map(
        OnlyChannels(FinishPixels(call, tail_, top + p / width, left, width, output.channels,
                                  sums + p * gemm_.cols(), gemm_.cols()),
                     cols));
  }
}

// While one piece of the filter is multiplied, the taps of the next are fetched.
void WinogradStage::Multiply(const float* panel, const float* next_panel, Index width, Index tiles,
                             const Scratch& scratch) const {
  const Index rows = points_ / row_points_;
  const Index channel_floats = taps() * width;
  PanelArgs args = {.a = {.stride = tile_stride_},
                    .b = scratch.filters,
                    .cols = width,
                    .c_stride = width,
                    .addend_stride = width,
                    .addend_cols = width,
                    .products = row_points_,
                    .a_step = input_stride_,
                    .b_step = filter_stride_,
                    .c_step = product_stride_};
  CountWork(tiles * inputs() * width * rows * row_points_);
  for (Index k = 0; k < inputs(); k += piece_) {
    args.segment_length = std::min(piece_, inputs() - k);
    const bool last = k + piece_ >= inputs();
    args.upcoming = last ? next_panel : panel + (k + piece_) * channel_floats;
    const Index share =
        (last ? piece_ : std::min(piece_, inputs() - k - piece_)) * channel_floats / rows;
    args.upcoming_bytes = share * kFloatBytes;
    for (int row = 0; row < rows; ++row) {
      variant_.transform_filter(row, panel + k * channel_floats, args.segment_length, width,
                                scratch.filters, filter_stride_);
      args.a.data = scratch.inputs + row * row_points_ * input_stride_ + k;
      args.c = scratch.products + row * row_points_ * product_stride_;
      args.addend = k == 0 ? nullptr : args.c;
      gemm_.loops().multiply(args, tiles);
      args.upcoming += share;
    }
  }
}

void WinogradStage::TransformOutputs(const FloatCall& call, Interval tiles, Interval cols,
                                     const float* products) const {
  const Index width = RoundUp(cols.size(), gemm_.lanes());
  const bool adds = tail_.addend_channels > cols.begin;
  const Activation in_transform = adds ? Activation() : tail_.activation;
  const Tail rest = adds ? tail_
                         : Tail{.activation = {.function = tail_.activation.function,
                                               .slopes = tail_.activation.slopes}};
  Index unfinished = ColumnsOf(tiles.begin).begin;  // The tail takes a row of tiles at a time.
  for (Index tile = tiles.begin; tile < tiles.end; ++tile, products += width) {
    const Index top = RowsOf(tile).begin;
    const Index left = ColumnsOf(tile).begin;
    const WinogradOutput output = {
        .data = call.output.Row(top) + left * call.output.pixel_stride + cols.begin,
        .row_stride = call.output.row_stride,
        .pixel_stride = call.output.pixel_stride,
        .rows = std::min<Index>(variant_.vertical.outputs, geometry_.output.height - top),
        .columns = std::min<Index>(variant_.horizontal.outputs, geometry_.output.width - left),
        .channels = cols.size(),
        .bias = call.weights + cols.begin,
        .low = in_transform.low,
        .high = in_transform.high};
    variant_.transform_output(products, product_stride_, output);
    const Index right = left + output.columns;
    if (rest.empty() || (right < geometry_.output.width && tile + 1 < tiles.end)) continue;
    for (Index y = top; y < top + output.rows; ++y) {
      pixel_kernels_.map(OnlyChannels(
          FinishPixels(call, rest, y, unfinished, right - unfinished, geometry_.output.channels,
                       call.output.Row(y) + unfinished * output.pixel_stride, output.pixel_stride),
          cols));
    }
    unfinished = 0;
  }
}

void WinogradStage::Compute(const FloatCall& call) const {
  if (call.part >= split_.row_parts * split_.col_parts) return;
  Scratch scratch = {};
  scratch.inputs = call.scratch;
  scratch.products = scratch.inputs + points_ * input_stride_;
  scratch.filters = scratch.products + points_ * product_stride_;
  scratch.zeros = scratch.filters + row_points_ * filter_stride_;
  scratch.direct = scratch.zeros + inputs();
  scratch.outliers = reinterpret_cast<bool*>(scratch.direct + DirectFloats());
  std::fill_n(scratch.zeros, inputs(), 0.0f);

  const Interval tiles = Interval{0, tiles_}.Part(call.part / split_.col_parts, split_.row_parts);
  const Interval panels = gemm_.panels().Part(call.part % split_.col_parts, split_.col_parts);
  const auto weights = [&](Index panel) {
    return call.weights + gemm_.padded_cols() + gemm_.PanelCols(panel).begin * gemm_.depth();
  };
  const Index blocks = DivideUp(tiles.size(), block_tiles_);
  const Interval units = call.piece.Of({0, blocks * panels.size()});
  for (Index unit = units.begin; unit < units.end; ++unit) {
    const Interval block = tiles.Part(unit / panels.size(), blocks);
    const Index panel = panels.begin + unit % panels.size();
    if (panel == panels.begin || (unit == units.begin && !call.piece.follows))
      TransformInputs(call.input, block, scratch);
    const Interval cols = gemm_.PanelCols(panel);
    Multiply(weights(panel), weights(panel + 1 < panels.end ? panel + 1 : panels.begin),
             RoundUp(cols.size(), gemm_.lanes()), block.size(), scratch);
    TransformOutputs(call, block, cols, scratch.products);
    if (panel + 1 < panels.end && unit + 1 < units.end) continue;
    const Interval done = {std::max(panels.begin, panel - (unit - units.begin)), panel + 1};
    for (Index tile = block.begin; tile < block.end; ++tile) {
      if (scratch.outliers[tile - block.begin]) ConvolveDirectly(call, tile, done, scratch.direct);
    }
  }
}

bool Suits(const WinogradAxis& axis, const Slide& slide) {
  return axis.taps == slide.size && slide.stride == 1 && slide.dilation == 1;
}

}  // namespace

FloatStagePtr MakeWinogradStage(Isa isa, const Geometry& geometry, const Tail& tail, Index parts) {
  if (geometry.input.channels < VectorBytes(isa) / kFloatBytes) return nullptr;
  FloatStagePtr best;
  for (const WinogradVariant& variant : SimdKernels<WinogradKernels>(isa).variants) {
    if (!Suits(variant.vertical, geometry.y) || !Suits(variant.horizontal, geometry.x)) continue;
    auto stage = std::make_unique<WinogradStage>(isa, geometry, variant, tail, parts);
    if (!best || stage->traits().cycles < best->traits().cycles) best = std::move(stage);
  }
  return best;
}

}  // namespace circlet::cpu::f32
