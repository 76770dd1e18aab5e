#include "backends/cpu/gemm/block_product.h"

#include <algorithm>
#include <vector>

#include "backends/cpu/machine/dispatch.h"
#include "base/work_meter.h"

namespace circlet::cpu {
namespace {

// Up to here, decoding the weights again for each tile costs less than expanding them.
constexpr Index kMostUnexpandedRows = 2 * kFewRows;
// Below these, waking another thread costs more than it saves.
constexpr Index kLeastParallelProducts = 100'000;
constexpr Index kLeastParallelInputs = 20'000;

class Matrix {
 public:
  Matrix(const BlockProduct& product, Isa isa, PlanBuilder& builder)
      : packing_(*BlockPacking::Of(*product.weights)),
        kernels_(&DotKernels<BlockKernels>(isa).formats[packing_.format_index]),
        panels_(builder.weights().Pack(packing_, {product.weights}).data()),
        up_panels_(product.gate ? builder.weights().Pack(packing_, {product.up_weights}).data()
                                : nullptr),
        range_(product.range),
        gate_(product.gate),
        bias_(builder.Read(product.bias)),
        residual_(builder.Read(product.residual)),
        output_(builder.Write(*product.output)) {}

  void AllowInPlace(PlanBuilder& builder) const {
    if (residual_) builder.AllowInPlace(output_, residual_);
  }

  const BlockPacking& packing() const { return packing_; }
  const BlockFormatKernels& kernels() const { return *kernels_; }
  Index strips() const { return gate_ ? packing_.panels() : DivideUp(packing_.panels(), 2); }

  // A strip pairs a gate's panel with its up panel, or else a panel from each half of the matrix.
  // Either way, a run of strips reads two unbroken streams.
  BlockStrip Strip(Index strip) const {
    const std::byte* first = panels_ + strip * packing_.panel_bytes();
    if (gate_) return {{first, up_panels_ + strip * packing_.panel_bytes()}, packing_.units()};
    return {{first, first + (Outputs(strip) - 1) * strips() * packing_.panel_bytes()},
            packing_.units()};
  }

  // How many panels of the output a strip gives.
  int Outputs(Index strip) const { return strip + strips() < packing_.panels() ? 2 : 1; }

  // For all the rows.
  BlockEpilogue Epilogue(Index strip, int output) const {
    const Index column = (strip + output * strips()) * BlockPanel::kColumns;
    return {.columns = std::min<Index>(BlockPanel::kColumns, packing_.columns - column),
            .stride = packing_.columns,
            .bias = bias_ ? bias_.data<float>() + column : nullptr,
            .range = range_,
            .gate = gate_,
            .residual = residual_ ? residual_.data<float>() + column : nullptr,
            .output = output_.data<float>() + column};
  }

 private:
  BlockPacking packing_;
  const BlockFormatKernels* kernels_;
  const std::byte* panels_;
  const std::byte* up_panels_;
  Range<float> range_;
  const GatedProduct* gate_;
  Buffer bias_, residual_, output_;
};

void PrefetchOutputs(const BlockEpilogue& epilogue, Interval rows) {
  for (Index at = rows.begin * epilogue.stride; at < rows.end * epilogue.stride;
       at += epilogue.stride) {
    __builtin_prefetch(epilogue.output + at, 1);
    if (epilogue.residual) __builtin_prefetch(epilogue.residual + at);
  }
}

class Step {
 public:
  Step(const Operand& input, std::span<const BlockProduct> products, Isa isa, PlanBuilder& builder)
      : row_kernels_(&SimdKernels<BlockRowKernels>(isa)), input_(builder.Read(input)) {
    for (const BlockProduct& product : products) {
      const Matrix& matrix = matrices_.emplace_back(product, isa, builder);
      strips_ += matrix.strips();
      expanded_bytes_ = std::max(expanded_bytes_,
                                 matrix.packing().units() * matrix.kernels().expanded_unit_bytes);
    }
    if (matrices_.size() == 1) matrices_[0].AllowInPlace(builder);
    depth_ = matrices_[0].packing().depth;
    group_ = matrices_[0].packing().panel().format.group;
    rows_ = input.elements() / depth_;
    tile_rows_ = rows_ == 1 ? 1 : expands() ? DotKernels<BlockKernels>(isa).tile_rows : kFewRows;
    tiles_ = DivideUp(rows_, tile_rows_);
    tile_bytes_ = tile_rows_ * QuantizedRowBytes(depth_, group_);
    // Each strip goes over all the rows of a band, which must therefore stay in L2.
    bands_ =
        expands() ? std::min(tiles_, DivideUp(tiles_ * tile_bytes_, MachineCaches().l2 / 2)) : 1;
    quantized_ = builder.Scratch(tiles_ * tile_bytes_);
    if (expands()) expanded_ = builder.ScratchForThreads(builder.threads(), 2 * expanded_bytes_);
    // A task is short enough to even out the threads, and long enough to be worth taking.
    const Index strip_work = kStripColumns * depth_ * rows_ / bands_;
    runs_ = DivideUp(strips_, DivideUp(kLeastParallelProducts, strip_work));
  }

  void operator()(StepContext& context) const {
    const Index parts = std::min(tiles_, DivideUp(rows_ * depth_, kLeastParallelInputs));
    context.ParallelFor(parts, [&](size_t part, int) {
      const Interval tiles = Interval{0, tiles_}.Part(static_cast<Index>(part), parts);
      for (Index tile = tiles.begin; tile < tiles.end; ++tile) Quantize(tile);
    });
    context.ParallelFor(bands_ * runs_, [&](size_t task, int thread) {
      const Interval tiles = Interval{0, tiles_}.Part(static_cast<Index>(task) / runs_, bands_);
      const Interval strips = Interval{0, strips_}.Part(static_cast<Index>(task) % runs_, runs_);
      Index first = 0;
      for (const Matrix& matrix : matrices_) {
        const Index end = std::min(strips.end - first, matrix.strips());
        for (Index strip = std::max<Index>(0, strips.begin - first); strip < end; ++strip) {
          MultiplyStrip(matrix, strip, tiles, thread);
        }
        first += matrix.strips();
      }
    });
  }

 private:
  bool expands() const { return rows_ > kMostUnexpandedRows; }
  Interval RowsOf(Index tile) const {
    return {tile * tile_rows_, std::min(rows_, (tile + 1) * tile_rows_)};
  }

  void Quantize(Index tile) const {
    std::byte* const to = quantized_.data() + tile * tile_bytes_;
    row_kernels_->quantize(input_.data<float>() + tile * tile_rows_ * depth_, RowsOf(tile).size(),
                           depth_, group_, tile_rows_, to);
    const auto arrange = matrices_[0].kernels().arrange;
    if (expands() && arrange != nullptr) arrange(to, depth_ / group_);
  }

  void MultiplyStrip(const Matrix& matrix, Index strip, Interval tiles, int thread) const {
    CountWork(tiles.size() * tile_rows_ * depth_ * kStripColumns);
    const BlockFormatKernels& kernels = matrix.kernels();
    BlockStrip weights = matrix.Strip(strip);
    BlockFormatKernels::Multiply multiply = rows_ == 1 ? kernels.one_row : kernels.few_rows;
    if (expands()) {
      for (int i = 0; i < 2; ++i) {
        std::byte* expanded = expanded_.For(thread) + i * expanded_bytes_;
        kernels.expand(weights.panels[i], weights.units, expanded);
        weights.panels[i] = expanded;
      }
      multiply = kernels.many_rows;
    }
    // While the tiles keep the core busy, each fetches its share of the next strip.
    const BlockStrip next = matrix.Strip(std::min(strip + 1, matrix.strips() - 1));
    const Index lines = expands() ? matrix.packing().panel_bytes() / BlockPanel::kLine : 0;
    const Index share = expands() ? DivideUp(lines, tiles.size()) : 0;
    const int outputs = matrix.Outputs(strip);
    const BlockEpilogue epilogues[] = {matrix.Epilogue(strip, 0),
                                       matrix.Epilogue(strip, outputs - 1)};
    alignas(kAlignment) float sums[kMostTileRows * kStripColumns];
    for (Index tile = tiles.begin, line = 0; tile < tiles.end; ++tile) {
      for (const Index end = std::min(lines, line + share); line < end; ++line) {
        for (const std::byte* panel : next.panels)
          __builtin_prefetch(panel + line * BlockPanel::kLine, 0, 2);
      }
      for (int i = 0; i < outputs; ++i) PrefetchOutputs(epilogues[i], RowsOf(tile));
      multiply(weights, quantized_.data() + tile * tile_bytes_, sums);
      for (int i = 0; i < outputs; ++i)
        row_kernels_->finish(sums + i * BlockPanel::kColumns, RowsOf(tile), epilogues[i]);
    }
  }

  const BlockRowKernels* row_kernels_;
  Buffer input_;
  std::vector<Matrix> matrices_;
  int group_;
  Index depth_, rows_, tile_rows_, tiles_, tile_bytes_, bands_;
  Index strips_ = 0;          // Of all the matrices.
  Index runs_;                // Of strips. A task is one run for one band.
  Index expanded_bytes_ = 0;  // Of a panel.
  Buffer quantized_;
  ThreadScratch expanded_;
};

}  // namespace

StepFunction BlockProductStep(const Operand& input, std::span<const BlockProduct> products, Isa isa,
                              PlanBuilder& builder) {
  return Step(input, products, isa, builder);
}

}  // namespace circlet::cpu
