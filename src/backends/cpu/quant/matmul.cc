// 8-bit BATCH_MATMUL and FULLY_CONNECTED whose right operand is packed as it runs.

#include "ops/nn/matmul.h"

#include <algorithm>

#include "backends/cpu/quant/kernels.h"
#include "backends/cpu/quant/operands.h"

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

class MatMulStep {
 public:
  MatMulStep(const BoundNode& node, const Requantization& requantization, Isa isa,
             PlanBuilder& builder)
      : sizes_(SizesOf(node)),
        transposes_left_(node.Is<BatchMatMul>() && node.As<BatchMatMul>()->adj_x),
        shapes_{StackOf(node, node.Input(0)), StackOf(node, node.Input(1)),
                StackOf(node, node.Output())},
        left_format_(FormatOf(node.Input(0))),
        source_(FilterSourceOf(node, Window(), nullptr)),
        filter_(isa, source_),
        convolver_(isa, Window(), left_format_.is_signed, filter_),
        constants_(filter_.layout, ArithmeticOf(WeightedOperandsOf(node), requantization),
                   std::vector<int32_t>(sizes_.columns), sizes_.depth, 0),
        matrices_(node.Output().elements() / (sizes_.rows * sizes_.columns)),
        tasks_(TaskCount(convolver_.PixelCycles() * sizes_.rows * matrices_, builder.threads())),
        packed_at_(RoundUp(convolver_.scratch_bytes(), kAlignment)),
        terms_at_(packed_at_ + RoundUp(filter_.bytes(), kAlignment)),
        left_at_(terms_at_ + filter_.padded_columns() * sizeof(int32_t)),
        thread_bytes_(
            RoundUp(left_at_ + (transposes_left_ ? sizes_.rows * sizes_.depth : 0), kAlignment)),
        left_(builder.Read(node.Input(0))),
        right_(builder.Read(node.Input(1))),
        output_(builder.Write(node.Output())),
        scratch_(builder.Scratch(thread_bytes_ * builder.threads())) {}

  void operator()(StepContext& context) const {
    context.ParallelFor(tasks_, [&](size_t task, int thread) {
      const Interval rows = Interval{0, matrices_ * sizes_.rows}.Part(task, tasks_);
      for (Index row = rows.begin; row < rows.end;) {
        const Index first = row % sizes_.rows;
        const Index count = std::min<Index>(sizes_.rows - first, rows.end - row);
        Multiply(row / sizes_.rows, {first, first + count},
                 scratch_.data() + thread * thread_bytes_);
        row += count;
      }
    });
  }

 private:
  ImageWindow Window() const { return ImageWindow::OfMatrix(sizes_.rows, sizes_.depth); }

  InputRows LeftRows(Index matrix, Interval rows, std::byte* scratch) const {
    const uint8_t* left =
        left_.data<uint8_t>() +
        BroadcastMatrixIndex(shapes_[0], shapes_[2], matrix) * sizes_.rows * sizes_.depth;
    if (!transposes_left_) return {left};
    auto* transposed = reinterpret_cast<uint8_t*>(scratch + left_at_);
    for (Index k = 0; k < sizes_.depth; ++k) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        transposed[row * sizes_.depth + k] = left[k * sizes_.rows + row];
      }
    }
    return {transposed};
  }

  void Multiply(Index matrix, Interval rows, std::byte* scratch) const {
    FilterSource source = source_;
    source.data = right_.data<uint8_t>() + BroadcastMatrixIndex(shapes_[1], shapes_[2], matrix) *
                                               sizes_.depth * sizes_.columns;
    auto* packed = reinterpret_cast<int8_t*>(scratch + packed_at_);
    auto* terms = reinterpret_cast<int32_t*>(scratch + terms_at_);
    PackFilter(filter_, source, packed, terms);
    const int64_t zero =
        filter_.layout.Multiplicand(left_format_.zero_byte(), left_format_.is_signed);
    for (Index c = 0; c < sizes_.columns; ++c) {
      terms[c] = static_cast<int32_t>(constants_.terms()[c] - zero * terms[c]);
    }
    uint8_t* output =
        output_.data<uint8_t>() + (matrix * sizes_.rows + rows.begin) * sizes_.columns;
    convolver_.Run({.input = LeftRows(matrix, rows, scratch),
                    .weights = packed,
                    .column_terms = terms,
                    .rows = rows,
                    .panels = {0, filter_.panels()},
                    .scratch = scratch},
                   [&](const SumTile& tile) {
                     convolver_.kernels().store_bytes(tile, constants_.scales(), output,
                                                      sizes_.columns);
                   });
  }

  MatrixSizes sizes_;
  bool transposes_left_;
  Shape shapes_[3];  // Left, right, output.
  ByteFormat left_format_;
  FilterSource source_;
  FilterShape filter_;
  Convolver convolver_;
  ChannelConstants constants_;  // As if all weights were zero.
  Index matrices_;
  Index tasks_;
  // The parts of a thread's scratch memory, after the convolver's.
  size_t packed_at_, terms_at_, left_at_, thread_bytes_;
  Buffer left_, right_, output_, scratch_;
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
