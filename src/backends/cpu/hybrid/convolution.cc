// Dynamic-range convolutions and matrix products, on the 8-bit matrix kernels.

#include <algorithm>

#include "backends/cpu/hybrid/kernels.h"
#include "backends/cpu/hybrid/quantizer.h"
#include "backends/cpu/quant/convolver.h"

namespace circlet::cpu::hybrid {
namespace {

struct Weights {
  PackedFilter filter;
  AlignedArray<float> scales;
  AlignedArray<int32_t> zeros;
};

Weights Pack(const Operand& weights, Index columns, bool column_major, const ImageWindow& window,
             Isa isa) {
  AlignedBytes widened;
  const std::byte* data = weights.data.data();
  if (weights.dtype == DataType::kInt4) {
    widened = AlignedBytes(weights.elements());
    for (Index i = 0; i < weights.elements(); ++i) {
      widened.data()[i] = static_cast<std::byte>(Int4At(data, i));
    }
    data = widened.data();
  }
  FilterSource source =
      FilterSource::Of(data, {.is_signed = true, .zero_point = 0}, columns, window);
  if (!column_major) {
    source.column_stride = 1;
    source.element_stride = columns;
  }
  Weights packed = {PackedFilter(isa, source), AlignedArray<float>(columns), {}};
  packed.zeros = AlignedArray<int32_t>(packed.filter.shape.padded_columns());
  for (Index column = 0; column < columns; ++column) packed.scales[column] = weights.scale(column);
  return packed;
}

// A matrix is one image, each of whose rows has its own scale.
struct Images {
  ImageWindow window;
  Index images;
  bool scales_rows;
  bool column_major;
};

class ConvolutionStep {
 public:
  ConvolutionStep(const BoundNode& node, const WeightedOperands& operands, const Images& layout,
                  Isa isa, PlanBuilder& builder)
      : layout_(layout),
        columns_(operands.channels()),
        weights_(builder.Packed(node, 0,
                                [&] {
                                  return Pack(operands.weights, columns_, layout.column_major,
                                              layout.window, isa);
                                })),
        quantizer_(operands, layout.scales_rows ? height() : layout.images, isa, builder),
        convolver_(isa, layout.window, /*signed_input=*/false, weights_.filter.shape),
        range_(FloatRange(operands.activation)),
        bias_(builder.Read(operands.bias)),
        output_(builder.Write(operands.output)) {
    const Index rows = layout.images * height(), panels = weights_.filter.shape.panels();
    const double row_cycles = convolver_.PixelCycles() * width();
    const Index tasks = general::Tasks(builder, rows * panels, row_cycles / panels).size();
    // A thread that keeps its rows finds them in its own cache, but must read all the weights.
    constexpr Index kLeastPixels = 48;
    row_parts_ = tasks;
    while (row_parts_ > 1 &&
           (tasks % row_parts_ != 0 || row_parts_ > rows ||
            (rows * width() / row_parts_ < kLeastPixels && tasks / row_parts_ < panels))) {
      --row_parts_;
    }
    column_parts_ = tasks / row_parts_;
    scratch_ = general::TaskScratch(builder, tasks, static_cast<Index>(convolver_.scratch_bytes()));
  }

  void operator()(StepContext& context) const {
    quantizer_.Run(context);
    // The sums are of the inputs as the instructions take them, and so must the zero points be.
    const Index entries = layout_.scales_rows ? height() : layout_.images;
    if (const int shift = weights_.filter.shape.layout.Multiplicand(0, false); shift != 0) {
      for (Index i = 0; i < entries; ++i) quantizer_.zero_points()[i] += shift;
    }
    context.ParallelFor(row_parts_ * column_parts_, [&](size_t index, int) {
      const auto task = static_cast<Index>(index);
      const Interval rows =
          Interval{0, layout_.images * height()}.Part(task / column_parts_, row_parts_);
      const Interval panels =
          Interval{0, weights_.filter.shape.panels()}.Part(task % column_parts_, column_parts_);
      for (Index row = rows.begin, count = 0; row < rows.end && !panels.empty(); row += count) {
        const Index y = row % height();
        count = std::min(height() - y, rows.end - row);
        Convolve(row / height(), {y, y + count}, panels, scratch_.For(task));
      }
    });
  }

 private:
  Index height() const { return layout_.window.y.output; }
  Index width() const { return layout_.window.x.output; }

  void Convolve(Index image, Interval rows, Interval panels, std::byte* scratch) const {
    const Index entry = layout_.scales_rows ? rows.begin : image;
    const FloatScales scales = {.row_scales = quantizer_.scales() + entry,
                                .row_zero_points = quantizer_.zero_points() + entry,
                                .rows_per_scale = layout_.scales_rows ? 1 : INT32_MAX,
                                .weight_sums = weights_.filter.weight_sums.data(),
                                .column_scales = weights_.scales.data(),
                                .bias = bias_.data<float>(),
                                .min = range_.min,
                                .max = range_.max};
    const int padding =
        *scales.row_zero_points - weights_.filter.shape.layout.Multiplicand(0, false);
    float* const out = output_.data<float>() + (image * height() + rows.begin) * width() * columns_;
    convolver_.Run({.input = {quantizer_.bytes(image)},
                    .padding = static_cast<uint8_t>(padding),
                    .weights = weights_.filter.data(),
                    .column_terms = weights_.zeros.data(),
                    .rows = rows,
                    .panels = panels,
                    .scratch = scratch},
                   [&](const SumTile& tile) {
                     convolver_.kernels().store_floats(tile, scales, out, columns_);
                   });
  }

  Images layout_;
  Index columns_;
  const Weights& weights_;
  Quantizer quantizer_;
  Convolver convolver_;
  Range<float> range_;
  Buffer bias_, output_;
  Index row_parts_, column_parts_;
  general::TaskScratch scratch_;
};

}  // namespace

void PlanMatrixProduct(const Product& product, Planner& planner) {
  const Images layout = {ImageWindow::OfMatrix(product.rows, product.depth), 1, true,
                         product.column_major};
  general::AddStep(
      planner.builder(), "hybrid_product", product.node,
      ConvolutionStep(product.node, product.operands, layout, planner.isa(), planner.builder()));
}

void PlanConvolution(const BoundNode& node, const WeightedOperands& operands,
                     const WindowGeometry& geometry, Planner& planner) {
  const Images layout = {ImageWindow::Of(geometry), geometry.batches, false, true};
  general::AddStep(planner.builder(), "hybrid_conv", node,
                   ConvolutionStep(node, operands, layout, planner.isa(), planner.builder()));
}

}  // namespace circlet::cpu::hybrid
