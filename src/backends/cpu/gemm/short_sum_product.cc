// The dynamic-range matrix product on the kernels of short_sum_kernels.h.

#include <algorithm>

#include "backends/cpu/gemm/hybrid.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/quantizer.h"
#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/kernels/short_sum.h"
#include "backends/cpu/machine/dispatch.h"
#include "base/work_meter.h"

namespace circlet::cpu::hybrid {
namespace {

Index PanelColumns(Isa isa) { return kShortSumVectors * DotLayoutOf(isa).lanes; }

struct Weights {
  AlignedArray<uint8_t> panels;
  AlignedArray<uint16_t> limits;
  AlignedArray<float> scales;
};

Weights Pack(const Product& product, Isa isa) {
  const Index depth = product.depth, width = PanelColumns(isa);
  const Int8Weights source(product.operands.weights);
  Weights packed = {AlignedArray<uint8_t>(RoundUp(product.columns, width) * depth),
                    AlignedArray<uint16_t>(RoundUp(depth, kAlignment) / 2),
                    ChannelScalesOf(product.operands, product.operands.channels())};
  const AlignedArray<int32_t> norms(2 * depth / kChunk);
  for (Index first = 0; first < product.columns; first += width) {
    uint8_t* panel = packed.panels.data() + first * depth;
    const general::Plane groups = {
        4, {depth / 4, 4, 4 * width}, {std::min(width, product.columns - first), depth, 4}};
    SimdKernels<general::CopyKernels>(isa).copy(
        groups, reinterpret_cast<const std::byte*>(source.data() + first * depth),
        reinterpret_cast<std::byte*>(panel));
    SimdKernels<ShortSumKernels>(isa).finish_panel(panel, depth, norms.data());
  }
  for (Index pair = 0; pair < depth / 2; ++pair) {
    const int32_t norm = std::max(norms[pair / (kChunk / 2) * 2 + pair % 2], 1);
    // The inputs' sum of squares saturates at UINT16_MAX, which must count as too much.
    packed.limits[pair] = std::min(INT16_MAX * INT16_MAX / norm, UINT16_MAX - 1);
  }
  return packed;
}

class ShortSumStep {
 public:
  ShortSumStep(const Product& product, Isa isa, PlanBuilder& builder)
      : kernels_(SimdKernels<ShortSumKernels>(isa)),
        depth_(product.depth),
        columns_(product.columns),
        width_(PanelColumns(isa)),
        weights_(builder.Packed(product.node, 0, [&] { return Pack(product, isa); })),
        quantizer_(product.operands, product.rows, isa, builder),
        range_(FloatRange(product.operands.activation)),
        bias_(builder.Read(product.operands.bias)),
        output_(builder.Write(product.operands.output)),
        grid_(builder, product.rows, 1, DivideUp(columns_, width_), depth_ * 0.5) {
    constexpr Index kLeastRows = 16;
    const Index fitting = std::max(MachineCaches().l2 / 4 / depth_, kLeastRows);
    block_rows_ = std::min({fitting, ShortSumBlock::kMaxRows, product.rows});
    const Index large = ShortSumBlock::MaxLarge(block_rows_, depth_) + ShortSumBlock::kSpareLarge;
    staged_ = {builder, grid_.size(), 2 * block_rows_ * depth_};
    large_ = {builder, grid_.size(), large * Index{sizeof(LargePair)}};
    sums_ = {builder, grid_.size(), block_rows_ * width_ * Index{sizeof(int32_t)}};
  }

  void operator()(StepContext& context) const {
    quantizer_.Run(context);
    grid_.Run(context, [&](Interval rows, Interval panels, Index task) {
      const Index blocks = DivideUp(rows.size(), block_rows_);
      for (Index block = 0; block < blocks; ++block)
        Multiply(rows.Part(block, blocks), panels, task);
    });
  }

 private:
  void Multiply(Interval rows, Interval panels, Index task) const {
    ShortSumBlock block = {.bytes = quantizer_.bytes(rows.begin),
                           .zero_points = quantizer_.zero_points() + rows.begin,
                           .scales = quantizer_.scales() + rows.begin,
                           .rows = rows.size(),
                           .depth = depth_,
                           .staged = staged_.For(task),
                           .large = large_.For<LargePair>(task),
                           .sums = sums_.For<int32_t>(task)};
    kernels_.stage(block, weights_.limits.data());
    for (Index first = panels.begin * width_; first < panels.end * width_; first += width_) {
      CountWork(rows.size() * depth_ * width_);
      kernels_.multiply(block, {.weights = weights_.panels.data() + first * depth_,
                                .scales = weights_.scales.data() + first,
                                .bias = bias_ ? bias_.data<float>() + first : nullptr,
                                .columns = std::min(width_, columns_ - first),
                                .range = range_,
                                .output = output_.data<float>() + rows.begin * columns_ + first,
                                .stride = columns_});
    }
  }

  const ShortSumKernels& kernels_;
  Index depth_, columns_, width_;
  const Weights& weights_;
  Quantizer quantizer_;
  Range<float> range_;
  Buffer bias_, output_;
  Grid grid_;
  Index block_rows_;
  TaskScratch staged_, large_, sums_;
};

}  // namespace

bool SuitsShortSums(const Product& product, Isa isa) {
  // With fewer columns, checking the inputs costs what it saves. Offsets in a panel have 32 bits.
  constexpr Index kLeastColumns = 48, kMaxDepth = 1 << 20;
  return DotLayoutOf(isa).group == 2 && product.column_major && product.depth % kChunk == 0 &&
         product.depth <= kMaxDepth && product.columns >= kLeastColumns;
}

void PlanShortSums(const Product& product, Planner& planner) {
  AddStep(planner.builder(), "hybrid_short_sums", product.node,
          ShortSumStep(product, planner.isa(), planner.builder()));
}

}  // namespace circlet::cpu::hybrid
