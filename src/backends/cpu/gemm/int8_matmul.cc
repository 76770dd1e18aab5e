// Quantized BATCH_MATMUL and FULLY_CONNECTED whose right operand is packed as it runs.

#include "ops/nn/matmul.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "backends/cpu/gemm/convolver.h"
#include "backends/cpu/gemm/int8_matmul.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/word_scales.h"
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

// The two operands' stacks of matrices, as rows and columns that are each contiguous.
class Matrices {
 public:
  Matrices(const BoundNode& node, Isa isa, PlanBuilder& builder, double row_cycles)
      : sizes(SizesOf(node)),
        tasks(builder, node.Output().elements() / sizes.columns, row_cycles),
        output(builder.Write(node.Output())),
        element_bytes_(static_cast<Index>(ElementSize(node.Input(0).dtype))),
        transposes_{node.Is<BatchMatMul>() && node.As<BatchMatMul>()->adj_x,
                    node.Is<BatchMatMul>() && !node.As<BatchMatMul>()->adj_y},
        copy_(SimdKernels<general::CopyKernels>(isa).copy),
        shapes_{StackOf(node, node.Input(0)), StackOf(node, node.Input(1)),
                StackOf(node, node.Output())},
        inputs_{builder.Read(node.Input(0)), builder.Read(node.Input(1))},
        transposed_(
            builder, tasks.size(),
            element_bytes_ * sizes.depth *
                std::max(transposes_[0] ? sizes.rows : 1, transposes_[1] ? sizes.columns : 1)) {}

  // Calls multiply(matrix, its rows, task).
  template <typename Multiply>
  void Run(StepContext& context, const Multiply& multiply) const {
    tasks.Run(context, [&](Interval rows, Index task) {
      for (Index row = rows.begin; row < rows.end;) {
        const Index first = row % sizes.rows;
        const Index count = std::min<Index>(sizes.rows - first, rows.end - row);
        multiply(row / sizes.rows, Interval{first, first + count}, task);
        row += count;
      }
    });
  }

  // The rows of operand 0, or the columns of operand 1. A copy lasts until the next.
  template <typename T>
  const T* Lines(int which, Index matrix, Index task) const {
    const Index count = which == 0 ? sizes.rows : sizes.columns, bytes = element_bytes_;
    const Index depth = sizes.depth;
    const std::byte* lines =
        inputs_[which].data() +
        BroadcastMatrixIndex(shapes_[which], shapes_[2], matrix) * count * depth * bytes;
    if (transposes_[which]) {
      copy_({bytes, {count, bytes, depth * bytes}, {depth, count * bytes, bytes}}, lines,
            transposed_.For(task));
      lines = transposed_.For(task);
    }
    return reinterpret_cast<const T*>(lines);
  }

  MatrixSizes sizes;
  Tasks tasks;
  Buffer output;

 private:
  Index element_bytes_;
  bool transposes_[2];
  decltype(general::CopyKernels::copy) copy_;
  Shape shapes_[3];  // Left, right, output.
  Buffer inputs_[2];
  TaskScratch transposed_;
};

// A product of bytes, whose right operand is packed for each call.
struct ByteProduct {
  ByteProduct(Isa isa, const MatrixSizes& sizes, bool signed_left, ByteFormat right)
      : source{.data = nullptr,
               .format = right,
               .columns = sizes.columns,
               .segments = 1,
               .segment_length = sizes.depth,
               .column_stride = sizes.depth,
               .signed_input = signed_left,
               .few_pixels = FillsFewTiles(ImageWindow::OfMatrix(sizes.rows, sizes.depth))},
        filter(Unwidened({isa, source})),
        convolver(isa, ImageWindow::OfMatrix(sizes.rows, sizes.depth), signed_left, filter) {}

  // Packing is fast only into bytes.
  static FilterShape Unwidened(FilterShape shape) {
    shape.widened = false;
    return shape;
  }

  // Memory holds the packed columns, their sums, the terms that results start from, and scratch.
  Index ArrayBytes() const { return RoundUp(4 * filter.padded_columns(), kAlignment); }
  Index Offset(int part) const { return RoundUp(filter.bytes(), kAlignment) + part * ArrayBytes(); }
  Index bytes() const { return Offset(2) + convolver.scratch_bytes(); }

  void Pack(const uint8_t* columns, std::byte* memory) const {
    FilterSource filled = source;
    filled.data = columns;
    PackFilter(filter, filled, reinterpret_cast<int8_t*>(memory),
               reinterpret_cast<int32_t*>(memory + Offset(0)));
  }

  // Of the left operand less its zero point, plus the optional `start` of each column.
  template <typename Output>
  void Multiply(const uint8_t* left, uint8_t zero_byte, Interval rows, const int32_t* start,
                std::byte* memory, const Output& output) const {
    const auto* sums = reinterpret_cast<const int32_t*>(memory + Offset(0));
    auto* terms = reinterpret_cast<int32_t*>(memory + Offset(1));
    const int64_t zero = filter.layout.Multiplicand(zero_byte, source.signed_input);
    for (Index c = 0; c < filter.columns; ++c)
      terms[c] = static_cast<int32_t>((start ? start[c] : 0) - zero * sums[c]);
    convolver.Run({.input = {left},
                   .weights = reinterpret_cast<const int8_t*>(memory),
                   .column_terms = terms,
                   .rows = rows,
                   .panels = {0, filter.panels()},
                   .scratch = memory + Offset(2)},
                  output);
  }

  FilterSource source;
  FilterShape filter;
  Convolver convolver;
};

class ByteMatMul {
 public:
  ByteMatMul(const BoundNode& node, const Requantization& requantization, Isa isa,
             PlanBuilder& builder)
      : left_(FormatOf(node.Input(0))),
        product_(isa, SizesOf(node), left_.is_signed, FormatOf(node.Input(1))),
        matrices_(node, isa, builder, product_.convolver.PixelCycles()),
        constants_(product_.filter.layout, ArithmeticOf(WeightedOperandsOf(node), requantization),
                   std::vector<int32_t>(matrices_.sizes.columns), matrices_.sizes.depth, 0),
        memory_(builder, matrices_.tasks.size(), product_.bytes()) {}

  void operator()(StepContext& context) const {
    matrices_.Run(context, [&](Index matrix, Interval rows, Index task) {
      const MatrixSizes& sizes = matrices_.sizes;
      product_.Pack(matrices_.Lines<uint8_t>(1, matrix, task), memory_.For(task));
      uint8_t* output =
          matrices_.output.data<uint8_t>() + (matrix * sizes.rows + rows.begin) * sizes.columns;
      product_.Multiply(
          matrices_.Lines<uint8_t>(0, matrix, task), left_.zero_byte(), rows, constants_.terms(),
          memory_.For(task),
          ByteOutput{constants_.scales(), output, static_cast<size_t>(sizes.columns)});
    });
  }

 private:
  ByteFormat left_;
  ByteProduct product_;
  Matrices matrices_;
  ChannelConstants constants_;  // As if all weights were zero.
  TaskScratch memory_;
};

// Each int16 operand is two planes of bytes, and so their product is four products of bytes.
class WordMatMul {
 public:
  WordMatMul(const BoundNode& node, Requantization requantization, Isa isa, PlanBuilder& builder)
      : split_(SimdKernels<integer::SumKernels>(isa).split),
        products_{ByteProduct(isa, SizesOf(node), false, {false, integer::kPlaneZeros[0]}),
                  ByteProduct(isa, SizesOf(node), false, {false, integer::kPlaneZeros[1]})},
        matrices_(node, isa, builder, 8 * products_[0].convolver.PixelCycles()),
        requantization_(std::move(requantization)),
        plane_bytes_(RoundUp(std::max(sizes().rows, sizes().columns) * sizes().depth, kAlignment)),
        memory_{TaskScratch(builder, matrices_.tasks.size(), products_[0].bytes()),
                TaskScratch(builder, matrices_.tasks.size(), products_[1].bytes())},
        planes_(builder, matrices_.tasks.size(), 2 * plane_bytes_),
        totals_(builder, matrices_.tasks.size(), kStripRows * sizes().columns * sizeof(int64_t)) {}

  void operator()(StepContext& context) const {
    matrices_.Run(context, [&](Index matrix, Interval rows, Index task) {
      Split(1, matrix, {0, sizes().columns}, task);
      for (int plane = 0; plane < 2; ++plane)
        products_[plane].Pack(Plane(plane, task), memory_[plane].For(task));
      Split(0, matrix, rows, task);
      for (Index row = rows.begin; row < rows.end; row += kStripRows)
        MultiplyStrip(matrix, {row, std::min(row + kStripRows, rows.end)}, task);
    });
  }

 private:
  static constexpr Index kStripRows = 48;

  const MatrixSizes& sizes() const { return matrices_.sizes; }
  uint8_t* Plane(int plane, Index task) const {
    return planes_.For<uint8_t>(task) + plane * plane_bytes_;
  }

  void Split(int which, Index matrix, Interval lines, Index task) const {
    const Index first = lines.begin * sizes().depth;
    const int16_t* values = matrices_.Lines<int16_t>(which, matrix, task) + first;
    for (int plane = 0; plane < 2; ++plane)
      split_(values, lines.size() * sizes().depth, plane, Plane(plane, task) + first);
  }

  void MultiplyStrip(Index matrix, Interval rows, Index task) const {
    const Index columns = sizes().columns, lanes = products_[0].filter.layout.lanes;
    auto* const totals = totals_.For<int64_t>(task);
    std::fill_n(totals, rows.size() * columns, 0);
    for (int i = 0; i < 4; ++i) {
      const int left = i / 2, right = i % 2, shift = 8 * (left + right);
      const auto add = [&](const SumTile& tile) {
        const Index count = tile.columns;
        for (Index row = 0; row < tile.rows; ++row) {
          const int32_t* sums = tile.sums + row * RoundUp(count, lanes);
          int64_t* to = totals + (tile.first_row + row) * columns + tile.first_column;
          for (Index c = 0; c < count; ++c) to[c] += int64_t{sums[c]} << shift;
        }
      };
      products_[right].Multiply(Plane(left, task), integer::kPlaneZeros[left], rows, nullptr,
                                memory_[right].For(task), StoreSums(add));
    }
    int16_t* output =
        matrices_.output.data<int16_t>() + (matrix * sizes().rows + rows.begin) * columns;
    for (Index i = 0; i < rows.size() * columns; i += columns) {
      for (Index c = 0; c < columns; ++c)
        output[i + c] = static_cast<int16_t>(requantization_.Apply(totals[i + c], c));
    }
  }

  decltype(integer::SumKernels::split) split_;
  ByteProduct products_[2];  // By the plane of the right operand.
  Matrices matrices_;
  Requantization requantization_;
  Index plane_bytes_;
  TaskScratch memory_[2], planes_, totals_;
};

}  // namespace

Support SupportsQuantizedMatMul(const BoundNode& node, Isa /*isa*/) {
  if (node.Input(0).dtype == DataType::kInt16) {
    const bool suits = node.Is<BatchMatMul>() && node.Input(1).dtype == DataType::kInt16 &&
                       SizesOf(node).depth <= integer::kMaxPlaneDepth;
    return suits ? Support::Yes() : Support::No("it has no int16 kernel for this right operand");
  }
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
  Requantization requantization = RequantizationOf(WeightedOperandsOf(node));
  if (Is8Bit(node.Input(0))) {
    builder.AddStep(node, ByteMatMul(node, requantization, planner.isa(), builder));
  } else {
    builder.AddStep(node, WordMatMul(node, std::move(requantization), planner.isa(), builder));
  }
}

}  // namespace circlet::cpu
