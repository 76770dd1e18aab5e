// 8-bit BATCH_MATMUL and FULLY_CONNECTED whose right operand is packed as it runs.

#include "ops/nn/matmul.h"

#include <algorithm>

#include "backends/cpu/gemm/convolver.h"
#include "backends/cpu/gemm/int8_matmul.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"

namespace circlet::cpu {
namespace {

MatrixSizes SizesOf(const BoundNode& node) {
  const auto* product = node.As<BatchMatMul>();
  return product ? product->Sizes(node) : node.As<FullyConnected>()->Sizes(node);
}

// A FULLY_CONNECTED has one matrix, whatever its operands' ranks.
Shape StackOf(const BoundNode& node, const Operand& operand) {
  return node.Is<BatchMatMul>() ? operand.shape : Shape{1, 1};
}

// Packing is fast only from columns that are contiguous, and into bytes.
FilterSource ColumnsOf(FilterSource source) {
  source.column_stride = source.segment_length;
  source.element_stride = 1;
  return source;
}

FilterShape Unwidened(FilterShape shape) {
  shape.widened = false;
  return shape;
}

class MatMulStep {
 public:
  MatMulStep(const BoundNode& node, const Requantization& requantization, Isa isa,
             PlanBuilder& builder)
      : sizes_(SizesOf(node)),
        transposes_left_(node.Is<BatchMatMul>() && node.As<BatchMatMul>()->adj_x),
        transposes_right_(node.Is<BatchMatMul>() && !node.As<BatchMatMul>()->adj_y),
        copy_(SimdKernels<general::CopyKernels>(isa).copy),
        shapes_{StackOf(node, node.Input(0)), StackOf(node, node.Input(1)),
                StackOf(node, node.Output())},
        left_format_(FormatOf(node.Input(0))),
        source_(ColumnsOf(FilterSourceOf(node, Window(), nullptr))),
        filter_(Unwidened({isa, source_})),
        convolver_(isa, Window(), left_format_.is_signed, filter_),
        constants_(filter_.layout, ArithmeticOf(WeightedOperandsOf(node), requantization),
                   std::vector<int32_t>(sizes_.columns), sizes_.depth, 0),
        left_(builder.Read(node.Input(0))),
        right_(builder.Read(node.Input(1))),
        output_(builder.Write(node.Output())),
        tasks_(builder, node.Output().elements() / sizes_.columns, convolver_.PixelCycles()),
        scratch_(builder, tasks_.size(), static_cast<Index>(convolver_.scratch_bytes())),
        packed_(builder, tasks_.size(), static_cast<Index>(filter_.bytes())),
        terms_(builder, tasks_.size(), filter_.padded_columns() * sizeof(int32_t)),
        transposed_(builder, tasks_.size(),
                    sizes_.depth * std::max(transposes_left_ ? sizes_.rows : 1,
                                            transposes_right_ ? sizes_.columns : 1)) {}

  void operator()(StepContext& context) const {
    tasks_.Run(context, [&](Interval rows, Index task) {
      for (Index row = rows.begin; row < rows.end;) {
        const Index first = row % sizes_.rows;
        const Index count = std::min<Index>(sizes_.rows - first, rows.end - row);
        Multiply(row / sizes_.rows, {first, first + count}, task);
        row += count;
      }
    });
  }

 private:
  ImageWindow Window() const { return ImageWindow::OfMatrix(sizes_.rows, sizes_.depth); }

  // The `count` rows or columns of operand `which`, each contiguous. A copy lasts until the next.
  const uint8_t* Lines(int which, Index matrix, Index count, Index task) const {
    const Index depth = sizes_.depth;
    const std::byte* lines =
        (which == 0 ? left_ : right_).data() +
        BroadcastMatrixIndex(shapes_[which], shapes_[2], matrix) * count * depth;
    if (which == 0 ? transposes_left_ : transposes_right_) {
      copy_({1, {count, 1, depth}, {depth, count, 1}}, lines, transposed_.For(task));
      lines = transposed_.For(task);
    }
    return reinterpret_cast<const uint8_t*>(lines);
  }

  void Multiply(Index matrix, Interval rows, Index task) const {
    FilterSource source = source_;
    source.data = Lines(1, matrix, sizes_.columns, task);
    auto* packed = packed_.For<int8_t>(task);
    auto* terms = terms_.For<int32_t>(task);
    PackFilter(filter_, source, packed, terms);
    const int64_t zero =
        filter_.layout.Multiplicand(left_format_.zero_byte(), left_format_.is_signed);
    for (Index c = 0; c < sizes_.columns; ++c) {
      terms[c] = static_cast<int32_t>(constants_.terms()[c] - zero * terms[c]);
    }
    uint8_t* output =
        output_.data<uint8_t>() + (matrix * sizes_.rows + rows.begin) * sizes_.columns;
    convolver_.Run({.input = {Lines(0, matrix, sizes_.rows, task)},
                    .weights = packed,
                    .column_terms = terms,
                    .rows = rows,
                    .panels = {0, filter_.panels()},
                    .scratch = scratch_.For(task)},
                   ByteOutput{constants_.scales(), output, static_cast<size_t>(sizes_.columns)});
  }

  MatrixSizes sizes_;
  bool transposes_left_, transposes_right_;
  decltype(general::CopyKernels::copy) copy_;
  Shape shapes_[3];  // Left, right, output.
  ByteFormat left_format_;
  FilterSource source_;
  FilterShape filter_;
  Convolver convolver_;
  ChannelConstants constants_;  // As if all weights were zero.
  Buffer left_, right_, output_;
  Tasks tasks_;
  TaskScratch scratch_, packed_, terms_, transposed_;
};

}  // namespace

Support SupportsQuantizedMatMul(const BoundNode& node, Isa /*isa*/) {
  if (!Is8Bit(node.Input(1))) return Support::No("the right operand does not have 8 bits");
  const auto* connected = node.As<FullyConnected>();
  const Operand* bias = node.OptionalInput(2);
  if ((connected && connected->weights_format != FullyConnected::Format::kDefault) ||
      (bias && !bias->constant())) {
    return Support::No("the weights are shuffled, or the bias is not constant");
  }
  return SupportsProduct(WeightedOperandsOf(node));
}

void BuildQuantizedMatMul(const BoundNode& node, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  builder.AddStep(
      node, MatMulStep(node, RequantizationOf(WeightedOperandsOf(node)), planner.isa(), builder));
}

}  // namespace circlet::cpu
