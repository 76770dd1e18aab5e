#include "backends/cpu/gemm/float_gemm.h"

#include <algorithm>
#include <bit>

#include "backends/cpu/kernels/arithmetic.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/work_meter.h"

namespace circlet::cpu::f32 {
namespace {

constexpr Index kFloat = sizeof(float);

// A multiple of every common tile height.
constexpr Index kMinBlockRows = 48;

// The weights in use at one time, and as many again on their way, take a quarter of L2. Each
// further block of the depth costs a pass over the results.
Index BlockFloats() { return MachineCaches().l2 / 8 / kFloat; }

// An activation function runs faster on long rows, so it waits for this many results.
constexpr Index kFunctionFloats = 8192;

// A block of decoded weights leaves room in L1 for the input. It may start and end within a word.
constexpr Index kDecodedFloats = 8192;
constexpr Index kMaxWordWeights = 16, kMaxPanelCols = 64;
constexpr Index kDecodingRoom = kDecodedFloats + 2 * kMaxWordWeights * kMaxPanelCols;

// Blocks of 16-bit operands are whole AMX tiles where they can be.
constexpr Index kTileWords = 16;

}  // namespace

Gemm::Gemm(Isa isa, Index depth, Index cols, Index least_panels)
    : Gemm(isa, *FindMicroKernel(isa, DataType::kFloat32, DataType::kFloat32), depth, cols,
           least_panels) {}

Gemm::Gemm(Isa isa, const MicroKernel& kernel, Index depth, Index cols, Index least_panels)
    : loops_(&kernel.floats()),
      kernels_(&SimdKernels<GemmKernels>(isa)),
      pixel_kernels_(&Arithmetic{isa, loops_->halves}.Kernels<PixelKernels>()),
      depth_(depth),
      words_(WordsOf(depth)),
      cols_(cols),
      scaled_(loops_->weights_per_word > 2) {
  const Index vectors = DivideUp(cols, lanes());
  panels_ = std::max(vectors / loops_->panel_vectors, DivideUp(vectors, loops_->max_panel_vectors));
  panels_ = std::max(panels_, std::min(least_panels, vectors / 2));
  narrow_cols_ = vectors / panels_ * lanes();
  wide_panels_ = vectors % panels_;

  // A block of rows meets every panel in turn. If all panels stay in L2, a small block stays in
  // L1. If not, a large one in L2 means fewer trips through them.
  const CacheSizes& caches = MachineCaches();
  const bool panels_stay = packed_floats() * kFloat <= caches.l2 / 4;
  const Index block_bytes = panels_stay ? caches.l1 / 2 : caches.l2 / 2;
  block_rows_ = RoundUp(std::max<Index>(1, block_bytes / (depth * kFloat)), kMinBlockRows);
  streams_ = packed_floats() * kFloat > caches.l2 / 2;
  block_depth_ = std::clamp<Index>(BlockFloats() / narrow_cols_, 1, loops_->max_block_depth);
  if (loops_->decode != nullptr) {
    block_depth_ = std::min<Index>(kDecodedFloats, caches.l1 / 2 / kFloat) /
                   RoundUp(PanelCols(0).size(), lanes());
    // Each block of rows decodes the weights again.
    block_rows_ = std::max(block_rows_, 4 * kMinBlockRows);
  }
}

Index Gemm::WordsOf(Index depth) const {
  return loops_->halves ? 2 * depth : depth / loops_->weights_per_word;
}

Interval Gemm::PanelCols(Index panel) const {
  const auto start = [&](Index p) {
    return p * narrow_cols_ + std::min(p, wide_panels_) * lanes();
  };
  return {start(panel), std::min(cols_, start(panel + 1))};
}

void Gemm::Pack(const float* source, Index depth_stride, Index col_stride, float* packed,
                Interval panels) const {
  for (Index panel = panels.begin; panel < panels.end; ++panel) {
    const Interval cols = PanelCols(panel);
    const float* from = source + cols.begin * col_stride;
    float* to = packed + cols.begin * words_;
    if (col_stride == 1) {
      kernels_->pack_rows(from, depth_stride, words_, cols.size(), to,
                          RoundUp(cols.size(), lanes()));
    } else {
      kernels_->pack_columns(from, col_stride, words_, cols.size(), to,
                             RoundUp(cols.size(), lanes()));
    }
  }
}

void Gemm::PackScale(Index col, float scale, int32_t zero_point, float* packed) const {
  packed[words_ * padded_cols() + col] = scale;
  packed[(words_ + 1) * padded_cols() + col] = std::bit_cast<float>(zero_point);
}

void Gemm::Run(const GemmArgs& args, Interval panels) const {
  if (panels.empty()) return;
  // One row's panel takes too little time to be counted on its own.
  if (args.rows == 1) CountWork(depth_ * narrow_cols_ * panels.size());
  Index block_rows = args.rows;
  if (block_rows > block_rows_) {
    block_rows = RoundUp(DivideUp(args.rows, DivideUp(args.rows, block_rows_)), kMinBlockRows / 2);
  }
  for (Index row = 0; row < args.rows; row += block_rows) {
    const Index rows = std::min(block_rows, args.rows - row);
    PanelArgs block = {.a = row == 0 ? args.a : args.a.Skip(row),
                       .c_stride = args.c_stride,
                       .low = args.activation.low,
                       .high = args.activation.high};
    float* const c = args.c + row * args.c_stride;
    const Interval first = PanelCols(panels.begin);
    Interval cols = first;
    Index unfinished = first.begin;
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      const bool last = panel + 1 == panels.end;
      const Interval next = last ? first : PanelCols(panel + 1);
      block.c = c + cols.begin;
      SelectPanel(args, row, cols, block);
      RunPanel(args, block, rows,
               last && row + rows == args.rows
                   ? args.upcoming
                   : std::span(args.b + next.begin * words_, next.size() * words_));
      if (last || rows * (cols.end - unfinished) >= kFunctionFloats) {
        ApplyFunction(*pixel_kernels_, args.activation, c + unfinished, args.c_stride, rows,
                      unfinished, cols.end - unfinished);
        unfinished = cols.end;
      }
      cols = next;
    }
  }
}

void Gemm::SelectPanel(const GemmArgs& args, Index row, Interval cols, PanelArgs& panel) const {
  panel.b = args.b + cols.begin * words_;
  if (scaled_) {
    panel.scales = args.b + words_ * padded_cols() + cols.begin;
    panel.zero_points = reinterpret_cast<const int32_t*>(panel.scales + padded_cols());
  }
  panel.cols = cols.size();
  panel.bias = args.bias ? args.bias + cols.begin : nullptr;
  panel.addend_stride = args.addend_stride;
  panel.addend_cols = args.addend_cols - cols.begin;
  panel.addend = args.addend && panel.addend_cols > 0
                     ? args.addend + row * args.addend_stride + cols.begin
                     : nullptr;
  panel.clamp = args.activation.clamps();
}

void Gemm::RunPanel(const GemmArgs& args, PanelArgs& panel, Index rows,
                    std::span<const float> next) const {
  if (args.rows > 1) CountWork(rows * depth_ * panel.cols);
  const Index segments = panel.a.segment_count;
  panel.segment_length = segments == 1 ? depth_ : depth_ / segments;
  panel.upcoming = next.data();
  panel.upcoming_bytes = std::min<Index>(std::ssize(next), block_depth_ * narrow_cols_) * kFloat;
  if (args.rows == 1 && segments == 1 && args.may_be_vector && loops_->multiply_vector) {
    loops_->multiply_vector(panel, streams_);
  } else if (depth_ <= block_depth_ && loops_->decode == nullptr) {
    loops_->multiply(panel, rows);
  } else {
    RunDeepPanel(panel, rows);
  }
}

// Takes the depth in blocks of whole segments or of parts of one, summing into c.
void Gemm::RunDeepPanel(const PanelArgs& whole, Index rows) const {
  const Index width = RoundUp(whole.cols, lanes());
  const Index segments = whole.a.segment_count;
  const Index length = whole.segment_length;
  const Index piece = RoundUp(DivideUp(length, DivideUp(length, block_depth_)),
                              loops_->narrow || loops_->halves ? kTileWords : 1);
  const Index group = std::max<Index>(1, block_depth_ / length);
  PanelArgs block = whole;
  for (Index segment = 0; segment < segments; segment += group) {
    for (Index k = 0; k < length; k += piece) {
      const bool last = segment + group >= segments && k + piece >= length;
      block.a.data = whole.a.data + k;
      block.a.segments = whole.a.segments + segment;
      block.a.segment_count = std::min(group, segments - segment);
      block.segment_length = std::min(piece, length - k);
      block.clamp = last && whole.clamp;
      const Index first = segment * length + k;
      const Index count = block.a.segment_count * block.segment_length;
      block.b = whole.b + WordsOf(first) * width;
      block.upcoming = last ? whole.upcoming : whole.b + WordsOf(first + count) * width;
      block.upcoming_bytes = last ? whole.upcoming_bytes : WordsOf(count * width) * kFloat;
      if (loops_->decode != nullptr) {
        DecodeAndMultiply(block, first % loops_->weights_per_word, count, rows);
      } else {
        loops_->multiply(block, rows);
      }
      block.bias = nullptr;
      block.addend = block.c;
      block.addend_stride = block.c_stride;
      block.addend_cols = block.cols;
    }
  }
}

// Of `count` steps of the depth, the first of which is weight `first` of the block's first words.
void Gemm::DecodeAndMultiply(PanelArgs block, Index first, Index count, Index rows) const {
  alignas(64) float decoded[kDecodingRoom];
  loops_->decode(block, DivideUp(first + count, loops_->weights_per_word), decoded);
  block.b = decoded + first * RoundUp(block.cols, lanes());
  loops_->multiply(block, rows);
}

}  // namespace circlet::cpu::f32
