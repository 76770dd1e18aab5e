// Dynamic-range convolutions and matrix products, on the 8-bit matrix kernels.

#include <algorithm>

#include "backends/cpu/gemm/cells.h"
#include "backends/cpu/gemm/grouped_filter.h"
#include "backends/cpu/gemm/hybrid.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/gemm/quantizer.h"

namespace circlet::cpu::hybrid {
namespace {

// A matrix is one image, each of whose rows has its own scale.
struct Images {
  ImageWindow window;
  Index images;
  Index groups = 1;
  bool scales_rows = false;
};

struct Weights {
  // Column i is channel i % operands.channels().
  Weights(const WeightedOperands& operands, const void* data, Index columns, const Images& layout,
          Isa isa)
      : filter(isa, SourceOf(operands, data, columns, layout.window), layout.window, layout.groups),
        scales(ChannelScalesOf(operands, columns)),
        zeros(filter.shape().padded_columns()) {
    bias = AlignedArray<float>(columns + kAlignment);
    if (operands.bias == nullptr || !operands.bias->constant()) return;
    const auto values = operands.bias->Values<float>();
    for (Index i = 0; i < columns; ++i) bias[i] = values[i % values.size()];
  }

  static FilterSource SourceOf(const WeightedOperands& operands, const void* data, Index columns,
                               const ImageWindow& window) {
    FilterSource source =
        FilterSource::Of(data, {.is_signed = true, .zero_point = 0}, columns, window);
    if (operands.channel_axis == operands.weights.rank() - 1) {
      source.column_stride = 1;
      source.element_stride = columns;
    }
    return source;
  }

  GroupedFilter filter;
  AlignedArray<float> scales;
  AlignedArray<int32_t> zeros;
  AlignedArray<float> bias;  // Only where the channels repeat.
};

class ConvolutionStep {
 public:
  ConvolutionStep(const WeightedOperands& operands, const Images& layout, const Weights& weights,
                  Buffer output, Isa isa, PlanBuilder& builder)
      : layout_(layout),
        weights_(weights),
        shape_(weights.filter.shape()),
        quantizer_(operands, layout.scales_rows ? height() : layout.images, isa, builder),
        convolver_(weights.filter.MakeConvolver(isa, layout.window)),
        range_(FloatRange(operands.activation)),
        bias_(builder.Read(operands.bias)),
        output_(output),
        grid_(builder, layout.images * height(), width(),
              std::ssize(weights.filter.groups) * shape_.panels(),
              convolver_.PixelCycles() / shape_.panels()),
        scratch_(builder, grid_.size(), static_cast<Index>(convolver_.scratch_bytes())) {}

  void operator()(StepContext& context) const {
    quantizer_.Run(context);
    // The sums are of the inputs as the instructions take them, and so must the zero points be.
    const Index entries = layout_.scales_rows ? height() : layout_.images;
    if (const int shift = shape_.layout.Multiplicand(0, false); shift != 0) {
      for (Index i = 0; i < entries; ++i) quantizer_.zero_points()[i] += shift;
    }
    grid_.Run(context, [&](Interval rows, Interval panels, Index task) {
      for (Index row = rows.begin, count = 0; row < rows.end; row += count) {
        const Index y = row % height();
        count = std::min(height() - y, rows.end - row);
        for (Index panel = panels.begin, run = 0; panel < panels.end; panel += run) {
          const Index first = panel % shape_.panels();
          run = std::min(shape_.panels() - first, panels.end - panel);
          Convolve(row / height(), {y, y + count}, panel / shape_.panels(), {first, first + run},
                   scratch_.For(task));
        }
      }
    });
  }

 private:
  Index height() const { return layout_.window.y.output; }
  Index width() const { return layout_.window.x.output; }

  void Convolve(Index image, Interval rows, Index group, Interval panels,
                std::byte* scratch) const {
    const PackedFilter& filter = weights_.filter.groups[group];
    const Index column = group * shape_.columns, columns = weights_.filter.columns();
    const float* bias = weights_.bias.data();
    const Index entry = layout_.scales_rows ? rows.begin : image;
    const FloatScales scales = {.row_scales = quantizer_.scales() + entry,
                                .row_zero_points = quantizer_.zero_points() + entry,
                                .rows_per_scale = layout_.scales_rows ? 1 : INT32_MAX,
                                .weight_sums = filter.weight_sums.data(),
                                .column_scales = weights_.scales.data() + column,
                                .bias = bias + column,
                                .min = range_.min,
                                .max = range_.max};
    const int padding = *scales.row_zero_points - shape_.layout.Multiplicand(0, false);
    float* const out =
        output_.data<float>() + (image * height() + rows.begin) * width() * columns + column;
    convolver_.Run({.input = {quantizer_.bytes(image) + group * weights_.filter.channels},
                    .padding = static_cast<uint8_t>(padding),
                    .weights = filter.data(),
                    .column_terms = weights_.zeros.data(),
                    .rows = rows,
                    .panels = panels,
                    .scratch = scratch},
                   [&](const SumTile& tile) {
                     convolver_.kernels().store_floats(
                         tile, scales, out + tile.first_row * columns + tile.first_column, columns);
                   });
  }

  Images layout_;
  const Weights& weights_;
  const FilterShape& shape_;  // Of one group.
  Quantizer quantizer_;
  Convolver convolver_;
  Range<float> range_;
  Buffer bias_, output_;
  Grid grid_;
  TaskScratch scratch_;
};

void AddConvolution(std::string_view name, const BoundNode& node, const WeightedOperands& operands,
                    const Images& layout, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Isa isa = planner.isa();
  const Weights& weights = builder.Packed(node, layout.scales_rows ? 0 : layout.groups, [&] {
    return Weights(operands, Int8Weights(operands.weights).data(), operands.channels(), layout,
                   isa);
  });
  AddStep(builder, name, node,
          ConvolutionStep(operands, layout, weights, builder.Write(operands.output), isa, builder));
}

}  // namespace

void PlanMatrixProduct(const Product& product, Planner& planner) {
  AddConvolution("hybrid_product", product.node, product.operands,
                 {ImageWindow::OfMatrix(product.rows, product.depth), 1, 1, /*scales_rows=*/true},
                 planner);
}

void PlanConvolution(const BoundNode& node, const WeightedOperands& operands,
                     const WindowGeometry& geometry, Planner& planner) {
  AddConvolution("hybrid_conv", node, operands,
                 {ImageWindow::Of(geometry), geometry.batches, geometry.groups}, planner);
}

void PlanTransposeConv(const BoundNode& node, const WeightedOperands& operands, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Cells cells(node);
  const Images layout = {cells.window, cells.image.batches};
  const Weights& weights = builder.Packed(node, 0, [&] {
    const Int8Weights stored(operands.weights);
    const auto moved = cells.Weights(reinterpret_cast<const uint8_t*>(stored.data()), 0);
    return Weights(operands, moved.data(), cells.columns, layout, planner.isa());
  });
  PlanCells(node, cells, builder, [&](Buffer made) -> StepFunction {
    return ConvolutionStep(operands, layout, weights, made, planner.isa(), builder);
  });
}

}  // namespace circlet::cpu::hybrid
