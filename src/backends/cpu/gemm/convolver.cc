#include "backends/cpu/gemm/convolver.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/kernels/clipping.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/error.h"
#include "base/work_meter.h"

namespace circlet::cpu {
namespace {

// Rows of sums between the product and its last stage. A multiple of every kernel's rows.
constexpr int kChunkRows = 48;
// A short remainder joins the chunk before it.
constexpr int kMaxChunkRows = 80;
static_assert(kMaxChunkRows >= 2 * kTileRows);

// With fewer pixels in a block, setting up each panel shows. A filter that does not stay in L2 is
// fetched again for every block, and so gets larger ones.
constexpr Index kBlockPixels = 192;
constexpr Index kLargeFilterBlockPixels = 800;

// With more, a panel of narrow weights repays being expanded.
constexpr int kMaxFieldPixels = 16;

}  // namespace

// The left matrix for some output rows, ready to be multiplied by every panel.
struct Convolver::Block {
  PatchRows patches;
  int first_pixel;
  bool staged;
  const int32_t* row_terms = nullptr;
  // For a layout that clips.
  const Excess* excesses = nullptr;
  const ExcessRun* excess_runs = nullptr;
};

Convolver::Convolver(Isa isa, const ImageWindow& window, bool signed_input,
                     const FilterShape& filter, Index pixel_stride)
    : kernels_(DotKernels<GemmKernels>(isa)),
      loops_(*filter.loops),
      copy_(SimdKernels<general::CopyKernels>(isa).copy),
      window_(window),
      filter_(filter),
      pixel_stride_(std::max(pixel_stride, window.channels)),
      flip_(filter.layout.Flip(signed_input)) {
  const Index depth = window.y.size * window.x.size * window.channels;
  stages_ = flip_ != 0 || filter.layout.group != 4 || window.y.padded() || window.x.padded() ||
            pixel_stride_ != window.channels || (filter.layout.tiles && !window.pointwise()) ||
            filter.layout.clips || depth != filter.segments * filter.segment_groups * 4;
  Index width = stages_ ? window.x.Span(window.x.output) : window.x.input;
  // A tile can then run on from one row of windows into the next.
  if (filter.layout.tiles && window.x.stride < width) width = RoundUp(width, window.x.stride);
  // Offsets within a block are 32 bits wide.
  RequireSupported(1.0 * width * window.channels * window.y.Span(2) < 0x1p28,
                   "the window spans too much of the image");
  row_pitch_ = width * window.channels * filter.layout.element_bytes();
  block_rows_ = ChooseBlockRows();
  ListOffsets();
  if (filter.layout.tiles) ListTiles();
  scratch_ = LayOutScratch();
}

double Convolver::PixelCycles() const {
  const double vectors = 1.0 * filter_.padded_columns() / filter_.layout.lanes;
  const double cycles_per_dot = filter_.layout.tiles ? 0.1 : 0.6;
  return vectors * (cycles_per_dot * filter_.column_groups + 4);
}

// Rows that no window covers are not staged.
Index Convolver::StagedRows(Index output_rows) const {
  return stages_ && window_.y.size == 1 ? output_rows : window_.y.Span(output_rows);
}

Index Convolver::ChooseBlockRows() const {
  const Index l2 = MachineCaches().l2;
  const Index pixels =
      static_cast<Index>(filter_.bytes()) > l2 / 4 ? kLargeFilterBlockPixels : kBlockPixels;
  // The halo is staged again for the next block, so a block should be taller than it.
  const Index wanted = std::max(DivideUp(pixels, window_.x.output), window_.y.extent() - 1);
  const Index fitting = std::max<Index>(l2 / (filter_.layout.tiles ? 4 : 2) / RowStep(), 1);
  return std::min({wanted, fitting, window_.y.output});
}

void Convolver::ListOffsets() {
  const Slide& x = window_.x;
  const Index pixel_bytes = window_.channels * filter_.layout.element_bytes();
  const Index row_step = RowStep();
  row_offsets_ = AlignedArray<int32_t>(block_rows_ * x.output);
  for (Index row = 0, i = 0; row < block_rows_; ++row) {
    for (Index column = 0; column < x.output; ++column) {
      row_offsets_[i++] = static_cast<int32_t>(row * row_step + column * x.stride * pixel_bytes);
    }
  }
  const Index per_row = filter_.segments / window_.y.size;
  segment_offsets_ = AlignedArray<int32_t>(filter_.segments);
  for (Index i = 0; i < filter_.segments; ++i) {
    segment_offsets_[i] = static_cast<int32_t>(i / per_row * window_.y.dilation * row_pitch_ +
                                               i % per_row * x.dilation * pixel_bytes);
  }
}

// Between the windows of neighbouring pixels.
Index Convolver::PixelStep() const {
  if (window_.x.output > 1) return window_.x.stride * window_.channels;
  return window_.y.output > 1 ? RowStep() : 0;
}

// Each tile starts at the next pixel, and takes all that lie a whole number of steps further on.
void Convolver::ListTiles() {
  const Index step = PixelStep();
  for (const int32_t offset : row_offsets_) {
    const Index distance = tiles_.empty() ? kTileRows * step : offset - tiles_.back().offset;
    if (distance >= kTileRows * step || distance % step != 0) {
      tiles_.push_back({offset, 1});
    } else {
      tiles_.back().wanted |= 1u << distance / step;
    }
  }
}

Convolver::Scratch Convolver::LayOutScratch() const {
  uint64_t used = 0;
  // The spare line is for a whole vector, or an end mark, after the last element.
  const auto take = [&](Index bytes) {
    return std::exchange(used, used + RoundUp(bytes, kAlignment) + kAlignment);
  };
  const DotLayout& layout = filter_.layout;
  const Index pixels = block_rows_ * window_.x.output;
  const Index staged_bytes = stages_ ? StagedRows(block_rows_) * row_pitch_ : 0;
  // A tile may reach this far beyond the last pixel. It also holds a block that is staged only
  // because it has too few pixels to fill a tile, of which a lone one has no step.
  take(staged_bytes + (layout.tiles ? std::max(2 * kTileRows * PixelStep(), row_pitch_) : 0));
  Scratch scratch;
  scratch.block = take(sizeof(Block));
  const bool widens = layout.group == 2 && !filter_.widened;
  scratch.panel = take(widens             ? 2 * filter_.panel_bytes()
                       : filter_.bits < 8 ? filter_.panel_bytes() * 8 / filter_.bits
                                          : 0);
  scratch.gathered =
      take(pixel_stride_ != window_.channels ? window_.x.input * window_.channels : 0);
  scratch.row_terms = take(pixels * 4);
  scratch.sums = take((kMaxChunkRows + 3) * layout.panel_columns() * 4);
  scratch.cursors = take(layout.clips ? filter_.segments * 4 : 0);
  scratch.excess_runs = take(layout.clips ? pixels * filter_.segments * sizeof(ExcessRun) : 0);
  scratch.excesses = take(layout.clips ? staged_bytes / 4 * sizeof(Excess) : 0);
  scratch.bytes = used;
  return scratch;
}

void Convolver::Pad(uint8_t padding, uint8_t* to, Index bytes) const {
  const auto value = static_cast<uint8_t>(padding ^ flip_);
  if (filter_.layout.group == 4 || value == 0) {
    std::memset(to, value, bytes);
  } else {
    std::fill_n(reinterpret_cast<uint16_t*>(to), bytes / 2, value);
  }
}

// The end of one staged row and the start of the next are one gap.
void Convolver::PadSides(const ConvolverCall& call, Index rows) const {
  constexpr Index kLeastSkippedBytes = 256;  // Fewer are written sooner than another call is made.
  const Slide& x = window_.x;
  const Index pixel_bytes = window_.channels * filter_.layout.element_bytes();
  const Index body = x.Inputs({0, x.output}).size() * pixel_bytes, end = rows * row_pitch_;
  auto* const staged = reinterpret_cast<uint8_t*>(call.scratch);
  if (body < kLeastSkippedBytes) return Pad(call.padding, staged, end);
  for (Index from = 0, to = x.pad_before * pixel_bytes; from < end; to += row_pitch_) {
    Pad(call.padding, staged + from, std::min(to, end) - from);
    from = to + body;
  }
}

// Leaves the padding at the sides alone.
void Convolver::StageRows(const ConvolverCall& call, Interval rows) const {
  const auto& [y, x, channels] = window_;
  const Index pixel_bytes = channels * filter_.layout.element_bytes();
  const Index in_row_bytes = x.input * pixel_stride_;
  auto* to = reinterpret_cast<uint8_t*>(call.scratch);
  Index row = rows.begin * y.stride - y.pad_before;
  if (window_.pointwise() && pixel_stride_ == channels) {
    return loops_.stage(call.input.data + (row - call.input.first) * in_row_bytes,
                        rows.size() * in_row_bytes, flip_, to);
  }
  const Index pixels = x.Inputs({0, x.output}).size();
  const bool converts = flip_ != 0 || pixel_bytes != channels;
  for (Index i = StagedRows(rows.size()); i > 0; --i, to += row_pitch_) {
    if (row < 0 || row >= y.input) {
      Pad(call.padding, to, row_pitch_);
    } else {
      const uint8_t* from = call.input.data + (row - call.input.first) * in_row_bytes;
      uint8_t* const first = to + x.pad_before * pixel_bytes;
      if (pixel_stride_ != channels) {
        auto* gathered =
            converts ? reinterpret_cast<uint8_t*>(call.scratch + scratch_.gathered) : first;
        copy_({channels, {}, {pixels, pixel_stride_, channels}},
              reinterpret_cast<const std::byte*>(from), reinterpret_cast<std::byte*>(gathered));
        from = gathered;
      }
      if (from != first) loops_.stage(from, pixels * channels, flip_, first);
    }
    row += y.size == 1 ? y.stride : 1;
  }
}

// Whether narrow weights are multiplied as the unsigned fields that hold them.
bool Convolver::ReadsFields(int pixels) const {
  return filter_.bits < 8 && pixels <= kMaxFieldPixels && kernels_.multiply_fields != nullptr &&
         !filter_.layout.tiles && filter_.segments == 1 &&
         filter_.segment_groups % kFieldGroups == 0;
}

WeightPanel Convolver::PreparePanel(const ConvolverCall& call, Index panel, int pixels) const {
  const DotLayout& layout = filter_.layout;
  const Index first = panel * layout.panel_columns();
  const Index columns = std::min<Index>(filter_.padded_columns() - first, layout.panel_columns());
  const int8_t* data = call.weights + panel * filter_.panel_bytes();
  WeightPanel prepared = {
      .data = data,
      .vectors = static_cast<int>(ShiftDown(columns, layout.lanes)),
      .widened = filter_.widened,
      .zero_point = filter_.zero_point,
      .upcoming = data + filter_.panel_bytes(),
      .has_minimum = layout.joins_products && call.weights[filter_.weight_bytes()] != 0};
  auto* const decoded = reinterpret_cast<int8_t*>(call.scratch + scratch_.panel);
  if (ReadsFields(pixels) && columns == layout.panel_columns()) {
    prepared.bits = filter_.bits;
  } else if (filter_.bits < 8) {
    kernels_.expand(data, filter_.bits, ReadsFields(pixels) ? 0 : filter_.field_offset(),
                    columns * filter_.column_bytes(), decoded);
    prepared.data = decoded;
  } else if (layout.group == 2 && !filter_.widened && pixels > kMaxRowsWithoutWidening) {
    loops_.widen(data, prepared.vectors * filter_.column_groups, filter_.zero_point, decoded);
    prepared.data = decoded;
    prepared.widened = true;
  }
  return prepared;
}

void Convolver::ClipBlock(Block& block, Index output_rows, std::byte* scratch) const {
  auto* excesses = reinterpret_cast<Excess*>(scratch + scratch_.excesses);
  auto* runs = reinterpret_cast<ExcessRun*>(scratch + scratch_.excess_runs);
  const int count =
      loops_.clipping->clip(reinterpret_cast<uint8_t*>(scratch),
                            static_cast<int>(StagedRows(output_rows) * row_pitch_), excesses);
  if (count == 0) return;
  ListExcessRuns(block.patches, excesses, count,
                 reinterpret_cast<int32_t*>(scratch + scratch_.cursors), runs);
  block.excesses = excesses;
  block.excess_runs = runs;
}

Convolver::Block Convolver::PrepareBlock(const ConvolverCall& call, Interval rows) const {
  const bool staged =
      stages_ || (filter_.layout.tiles && rows.size() * window_.x.output < kTileRows);
  if (staged) StageRows(call, rows);
  const Index skipped_rows = rows.begin * window_.y.stride - call.input.first;
  Block block = {.patches = {.data = staged ? reinterpret_cast<const uint8_t*>(call.scratch)
                                            : call.input.data + skipped_rows * row_pitch_,
                             .row_offsets = row_offsets_.data(),
                             .rows = static_cast<int>(rows.size() * window_.x.output),
                             .segment_offsets = segment_offsets_.data(),
                             .segments = static_cast<int>(filter_.segments),
                             .segment_groups = static_cast<int>(filter_.segment_groups)},
                 .first_pixel = static_cast<int>((rows.begin - call.rows.begin) * window_.x.output),
                 .staged = staged};
  const int zero_point =
      filter_.zero_point + (ReadsFields(block.patches.rows) ? filter_.field_offset() : 0);
  if (filter_.layout.group == 4 && zero_point != 0) {
    auto* terms = reinterpret_cast<int32_t*>(call.scratch + scratch_.row_terms);
    kernels_.sum_rows(block.patches, -zero_point, terms);
    block.row_terms = terms;
  }
  if (filter_.layout.clips) ClipBlock(block, rows.size(), call.scratch);
  return block;
}

void Convolver::Multiply(const PanelProduct& product, int32_t* sums) const {
  (product.panel.bits < 8 ? kernels_.multiply_fields : loops_.multiply)(product, sums);
}

void Convolver::MultiplyPanel(const ConvolverCall& call, const Block& block, Index index,
                              Store store, const ByteOutput* output) const {
  auto* sums = reinterpret_cast<int32_t*>(call.scratch + scratch_.sums);
  const int pixels = block.patches.rows;
  const int panel_columns = filter_.layout.panel_columns();
  const int column = static_cast<int>(index) * panel_columns;
  const int columns = std::min(static_cast<int>(filter_.columns) - column, panel_columns);
  PanelProduct product = {block.patches, PreparePanel(call, index, pixels),
                          call.column_terms + column, block.row_terms};
  const WeightPanel& panel = product.panel;
  PatchRows& chunk = product.rows;
  int row = 0;
  if (output != nullptr && loops_.multiply_to_bytes != nullptr && panel.bits == 8) {
    row = loops_.multiply_to_bytes(
        product,
        {output->scales, output->data + block.first_pixel * output->stride, output->stride},
        {column, column + columns});
    CountWork(Index{row} * panel_columns * filter_.column_bytes());
  }
  const ExcessRun* runs = block.excess_runs;
  for (; row < pixels; row += chunk.rows) {
    chunk.row_offsets = block.patches.row_offsets + row;
    chunk.rows = pixels - row <= kMaxChunkRows ? pixels - row : kChunkRows;
    CountWork(Index{chunk.rows} * panel_columns * filter_.column_bytes());
    product.row_terms = block.row_terms ? block.row_terms + row : nullptr;
    Multiply(product, sums);
    if (runs != nullptr) {
      runs = loops_.clipping->add_excess(runs, block.excesses, panel, row, row + chunk.rows, sums);
    }
    store({sums, block.first_pixel + row, chunk.rows, column, columns});
  }
}

// The sums of one pixel lie end to end, so those of several panels are stored at once.
void Convolver::MultiplyPixel(const ConvolverCall& call, const Block& block, Store store) const {
  auto* const sums = reinterpret_cast<int32_t*>(call.scratch + scratch_.sums);
  const DotLayout& layout = filter_.layout;
  const Index width = layout.panel_columns();
  const Index most = layout.scales_by_floats() ? kFloatScalingBlock : kChunkRows / 4 * width;
  const Index end = std::min(call.panels.end * width, filter_.columns);
  const Index panel_bytes = filter_.panel_bytes();
  for (Index first = call.panels.begin * width; first < end; first += most) {
    const Index columns = std::min(most, end - first);
    CountWork(columns * filter_.column_bytes());
    WeightPanel panel = PreparePanel(call, ShiftDown(first, width), 1);
    const Index whole =
        filter_.bits == 8 && loops_.multiply_row != nullptr ? ShiftDown(columns, width) : 0;
    if (whole > 0) {
      loops_.multiply_row({block.patches, panel, call.column_terms + first, block.row_terms}, whole,
                          sums);
      panel.data += whole * panel_bytes;
    }
    for (Index at = whole * width; at < columns; at += width, panel.data += panel_bytes) {
      // A panel that is whole, and is read where it lies, differs from the last only in its place.
      if (at > 0 && (columns - at < width || panel.bits != filter_.bits))
        panel = PreparePanel(call, ShiftDown(first + at, width), 1);
      Multiply({block.patches, panel, call.column_terms + first + at, block.row_terms}, sums + at);
      if (block.excess_runs != nullptr)
        loops_.clipping->add_excess(block.excess_runs, block.excesses, panel, 0, 1, sums + at);
    }
    store({sums, block.first_pixel, 1, static_cast<int>(first), static_cast<int>(columns)});
  }
}

void Convolver::MultiplyOnTiles(const ConvolverCall& call, const Block& block, Interval panels,
                                Store store) const {
  const Index panel_columns = filter_.layout.panel_columns();
  const Interval columns = {panels.begin * panel_columns,
                            std::min(panels.end * panel_columns, filter_.columns)};
  CountWork(block.patches.rows * columns.size() * filter_.column_bytes());
  loops_.tiles->multiply({.rows = block.patches,
                          .tiles = tiles_.data(),
                          .row_step = static_cast<size_t>(PixelStep()),
                          .signed_inputs = filter_.layout.signed_inputs,
                          .in_place = !block.staged,
                          .weights = PreparePanel(call, panels.begin, block.patches.rows).data,
                          .column_terms = call.column_terms,
                          .row_terms = block.row_terms,
                          .first_pixel = block.first_pixel,
                          .columns = columns,
                          .sums = reinterpret_cast<int32_t*>(call.scratch + scratch_.sums)},
                         store);
}

void Convolver::Run(const ConvolverCall& call, const ByteOutput& output) const {
  const auto store = [&](const SumTile& tile) {
    kernels_.store_bytes(tile, output.scales, output.data, output.stride);
  };
  Run(call, store, &output);
}

void Convolver::Run(const ConvolverCall& call, Store store, const ByteOutput* output) const {
  const Index blocks = call.rows.Parts(block_rows_);
  const bool prepared = call.same_rows && blocks == 1;
  if (window_.x.padded() && !prepared)
    PadSides(call, StagedRows(DivideUp(call.rows.size(), blocks)));
  if (filter_.layout.tiles) loops_.tiles->configure();
  for (Index b = 0; b < blocks; ++b) {
    Block& block = *reinterpret_cast<Block*>(call.scratch + scratch_.block);
    if (!prepared) block = PrepareBlock(call, call.rows.Part(b, blocks));
    // Panels that need no expanding can go together.
    if (filter_.bits == 8 && filter_.layout.tiles) {
      MultiplyOnTiles(call, block, call.panels, store);
    } else if (!filter_.layout.tiles && block.patches.rows == 1) {
      MultiplyPixel(call, block, store);
    } else {
      for (Index p = call.panels.begin; p < call.panels.end; ++p) {
        filter_.layout.tiles ? MultiplyOnTiles(call, block, {p, p + 1}, store)
                             : MultiplyPanel(call, block, p, store, output);
      }
    }
  }
  if (filter_.layout.tiles) loops_.tiles->release();
}

}  // namespace circlet::cpu
