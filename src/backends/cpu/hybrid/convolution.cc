// Dynamic-range convolutions and matrix products, on the 8-bit matrix kernels.

#include <algorithm>

#include "backends/cpu/hybrid/kernels.h"
#include "backends/cpu/hybrid/packing.h"
#include "backends/cpu/hybrid/quantizer.h"
#include "backends/cpu/quant/convolver.h"

namespace circlet::cpu::hybrid {
namespace {

struct Weights {
  PackedFilter filter;
  AlignedArray<float> scales;
  AlignedArray<int32_t> zeros;
};

Weights Pack(const WeightedOperands& operands, bool column_major, const ImageWindow& window,
             Isa isa) {
  const Index columns = operands.channels();
  const Int8Weights weights(operands.weights);
  FilterSource source =
      FilterSource::Of(weights.data(), {.is_signed = true, .zero_point = 0}, columns, window);
  if (!column_major) {
    source.column_stride = 1;
    source.element_stride = columns;
  }
  Weights packed = {PackedFilter(isa, source), ChannelScalesOf(operands), {}};
  packed.zeros = AlignedArray<int32_t>(packed.filter.shape.padded_columns());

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
        weights_(builder.Packed(
            node, /*variant=*/layout.scales_rows,
            [&] { return Pack(operands, layout.column_major, layout.window, isa); })),
        quantizer_(operands, layout.scales_rows ? height() : layout.images, isa, builder),
        convolver_(isa, layout.window, /*signed_input=*/false, weights_.filter.shape),
        range_(FloatRange(operands.activation)),
        bias_(builder.Read(operands.bias)),
        output_(builder.Write(operands.output)),
        grid_(builder, layout.images * height(), width(), weights_.filter.shape.panels(),
              convolver_.PixelCycles() / weights_.filter.shape.panels()),
        scratch_(builder, grid_.size(), static_cast<Index>(convolver_.scratch_bytes())) {}

  void operator()(StepContext& context) const {
    quantizer_.Run(context);
    // The sums are of the inputs as the instructions take them, and so must the zero points be.
    const Index entries = layout_.scales_rows ? height() : layout_.images;
    if (const int shift = weights_.filter.shape.layout.Multiplicand(0, false); shift != 0) {
      for (Index i = 0; i < entries; ++i) quantizer_.zero_points()[i] += shift;
    }
    grid_.Run(context, [&](Interval rows, Interval panels, Index task) {
      for (Index row = rows.begin, count = 0; row < rows.end; row += count) {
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
  Grid grid_;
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
