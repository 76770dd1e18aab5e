#include "backends/cpu/f32/gemm.h"

#include <algorithm>

#include "backends/cpu/dispatch.h"
#include "backends/cpu/f32/tune.h"

namespace circlet::cpu::f32 {
namespace {

constexpr Index kFloat = sizeof(float);

// A multiple of every common tile height.
constexpr Index kMinBlockRows = 48;

// Prefetched weights should not push those in use out of L2.
constexpr Index kMostPrefetchFloats = 16384;

}  // namespace

Gemm::Gemm(Isa isa, Index depth, Index cols)
    : kernels_(&SimdKernels<GemmKernels>(isa)),
      pixel_kernels_(&SimdKernels<PixelKernels>(isa)),
      depth_(depth),
      cols_(cols) {
  const Index vectors = DivideUp(cols, lanes());
  panels_ =
      std::max(vectors / kernels_->panel_vectors, DivideUp(vectors, kernels_->max_panel_vectors));
  if (Tune("PV", 0)) panels_ = DivideUp(vectors, Tune("PV", 0));
  narrow_cols_ = vectors / panels_ * lanes();
  wide_panels_ = vectors % panels_;

  // A block of rows meets every panel in turn. If all panels stay in L2, a small block stays in
  // L1. If not, a large one in L2 means fewer trips through them.
  const CacheSizes& caches = MachineCaches();
  const bool panels_stay = packed_floats() * kFloat <= caches.l2 / 4;
  const Index block_bytes = panels_stay ? caches.l1 / 2 : caches.l2 * Tune("MB", 50) / 100;
  block_rows_ = RoundUp(std::max<Index>(1, block_bytes / (depth * kFloat)), kMinBlockRows);
  block_depth_ = Tune("KB", 64) * 1024 / (narrow_cols_ * kFloat);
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
    float* to = packed + cols.begin * depth_;
    if (col_stride == 1) {
      kernels_->pack_rows(from, depth_stride, depth_, cols.size(), to,
                          RoundUp(cols.size(), lanes()));
    } else {
      kernels_->pack_columns(from, col_stride, depth_, cols.size(), to,
                             RoundUp(cols.size(), lanes()));
    }
  }
}

void Gemm::Run(const GemmArgs& args, Interval panels) const {
  if (panels.empty()) return;
  const Index blocks = args.rows <= block_rows_ ? 1 : DivideUp(args.rows, block_rows_);
  const Index block_rows =
      blocks == 1 ? args.rows : RoundUp(DivideUp(args.rows, blocks), kMinBlockRows / 2);
  for (Index row = 0; row < args.rows; row += block_rows) {
    const Interval rows = {row, std::min(args.rows, row + block_rows)};
    for (Index panel = panels.begin; panel < panels.end; ++panel) {
      const Interval next = PanelCols(panel + 1 < panels.end ? panel + 1 : panels.begin);
      const bool last = panel + 1 == panels.end && rows.end == args.rows;
      RunPanel(
          args, rows, PanelCols(panel),
          last ? args.upcoming : std::span(args.b + next.begin * depth_, next.size() * depth_));
    }
  }
}

// Takes the depth in blocks of whole segments or of parts of one, summing into c.
void Gemm::RunPanel(const GemmArgs& args, Interval rows, Interval cols,
                    std::span<const float> next) const {
  const Index width = (cols.size() + lanes() - 1) & -lanes();
  PanelArgs panel = {.a = rows.begin == 0 ? args.a : args.a.Skip(rows.begin),
                     .segment_length = depth_,
                     .b = args.b + cols.begin * depth_,
                     .cols = cols.size(),
                     .c = args.c + rows.begin * args.c_stride + cols.begin,
                     .c_stride = args.c_stride,
                     .bias = args.bias ? args.bias + cols.begin : nullptr,
                     .low = args.activation.low,
                     .high = args.activation.high};
  if (args.addend && args.addend_cols > cols.begin) {
    panel.addend = args.addend + rows.begin * args.addend_stride + cols.begin;
    panel.addend_stride = args.addend_stride;
    panel.addend_cols = args.addend_cols - cols.begin;
  }
  const Index segments = args.a.segment_count;
  if (args.rows == 1 && segments == 1) {
    panel.a.data += args.a.segments[0];
    panel.clamp = args.activation.clamps();
    kernels_->multiply_vector(panel);
  } else {
    const float* const a = panel.a.data;
    const Index length = segments == 1 ? depth_ : depth_ / segments;
    const Index piece =
        length <= block_depth_ ? length : DivideUp(length, DivideUp(length, block_depth_));
    const Index group =
        depth_ <= block_depth_ ? segments : std::max<Index>(1, block_depth_ / length);
    for (Index segment = 0; segment < segments; segment += group) {
      for (Index k = 0; k < length; k += piece) {
        const bool last = segment + group >= segments && k + piece >= length;
        panel.a.data = a + k;
        panel.a.segments = args.a.segments + segment;
        panel.a.segment_count = std::min(group, segments - segment);
        panel.segment_length = std::min(piece, length - k);
        panel.clamp = last && args.activation.clamps();
        const Index floats = panel.a.segment_count * panel.segment_length * width;
        panel.upcoming = last ? next.data() : panel.b + floats;
        panel.upcoming_bytes =
            (last ? std::min(std::ssize(next), kMostPrefetchFloats) : floats) * kFloat;
        kernels_->multiply(panel, rows.size());
        panel.b += floats;
        panel.bias = nullptr;
        panel.addend = panel.c;
        panel.addend_stride = panel.c_stride;
        panel.addend_cols = panel.cols;
      }
    }
  }
  ApplyFunction(*pixel_kernels_, args.activation, panel.c, args.c_stride, rows.size(), cols.begin,
                cols.size());
}

}  // namespace circlet::cpu::f32
