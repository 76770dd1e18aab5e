// Products that read their weights from the model's file, so that loading does no work on them.

#include <algorithm>
#include <utility>

#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/gemm/hybrid.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/quantizer.h"
#include "backends/cpu/kernels/matrix_vector.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "base/work_meter.h"
#include "ops/nn/matmul.h"

namespace circlet::cpu::hybrid {
namespace {

// What the steps of this file share.
class StoredWeights {
 public:
  StoredWeights(const Product& product, PlanBuilder& builder)
      : rows_(product.rows),
        depth_(product.depth),
        columns_(product.columns),
        type_(product.operands.weights),
        range_(FloatRange(product.operands.activation)),
        weights_(builder.Read(product.operands.weights)),
        bias_(builder.Read(product.operands.bias)),
        output_(builder.Write(product.operands.output)) {
    const double column_cycles = static_cast<double>(rows_ * depth_) / kWeightsPerCycle;
    const Index tasks = Tasks(builder, columns_, column_cycles).size();
    // Spare parts let a thread that gets more bandwidth take more. Each is still a long stream.
    constexpr Index kLeastPartBytes = 256 * 1024, kPartsPerTask = 4;
    const Index bytes = static_cast<Index>(type_.bytes());
    parts_ = tasks == 1
                 ? 1
                 : tasks * std::clamp<Index>(bytes / tasks / kLeastPartBytes, 1, kPartsPerTask);
    // Several rows take turns on weights that stay in L2.
    if (rows_ > 1) parts_ = std::max(parts_, DivideUp(bytes, MachineCaches().l2 / 4));
    parts_ = std::min(parts_, columns_);
    parallel_ = tasks > 1;
  }

  bool ggml() const { return type_.dtype == DataType::kGgmlQ4 || type_.dtype == DataType::kGgmlQ8; }
  Index block() const { return ggml() ? kGgmlBlock : type_.quantization->block_size; }

  // With the output and the bias of row 0.
  VectorProduct Call(Interval columns) const {
    return {.weights = weights_.data(),
            .depth = depth_,
            .columns = columns,
            .scales = ggml() ? nullptr : type_.quantization->scales.data(),
            .scale_step = type_.per_channel() ? 1 : 0,
            .block = block(),
            .bias = bias_.data<float>(),
            .range = range_,
            .output = output_.data<float>()};
  }

  // `scales` is optional.
  void Multiply(StepContext& context, void (*multiply)(const VectorProduct&),
                const TaskScratch& prepared, const float* scales) const {
    const auto run = [&](size_t part, int) {
      VectorProduct call = Call(Interval{0, columns_}.Part(static_cast<Index>(part), parts_));
      for (Index row = 0; row < rows_; ++row) {
        call.row = prepared.For(row);
        call.row_scale = scales != nullptr ? scales[row] : 1;
        call.output = output_.data<float>() + row * columns_;
        CountWork(call.columns.size() * depth_);
        multiply(call);
      }
    };
    if (parallel_) return context.ParallelFor(parts_, run);
    for (Index part = 0; part < parts_; ++part) run(part, 0);
  }

 private:
  static constexpr double kWeightsPerCycle = 8;

  Index rows_, depth_, columns_;
  TensorType type_;
  Range<float> range_;
  Buffer weights_, bias_, output_;
  Index parts_;
  bool parallel_;
};

BlockDecoder DecoderOf(DataType type, Isa isa) {
  const VectorKernels& kernels = DotKernels<VectorKernels>(isa);
  if (type == DataType::kGgmlQ4) return kernels.decode_q4;
  if (type == DataType::kGgmlQ8) return kernels.decode_q8;
  return type == DataType::kInt4 ? kernels.decode_int4 : kernels.decode_int8;
}

// Decodes a panel of columns at a time, and gives that to the float product.
void PlanDecodingProduct(const Product& product, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const Isa isa = planner.isa();
  const Index rows = product.rows, depth = product.depth, columns = product.columns;
  const Index width = VectorBytes(isa) == 64 ? 64 : 16;
  const BlockDecoder decode = DecoderOf(product.operands.weights.dtype, isa);
  const StoredWeights weights(product, builder);
  const Buffer input = builder.Read(product.operands.input);
  const Tasks tasks(builder, DivideUp(columns, width), static_cast<double>(width * depth));
  const TaskScratch scratch(builder, tasks.size(), (2 * depth + 1) * width * sizeof(float));
  AddStep(builder, "blockwise_product", product.node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval panels, Index task) {
      float* const decoded = scratch.For<float>(task);
      float* const packed = decoded + depth * width;
      float* const bias = packed + depth * width;
      std::fill_n(bias, width, 0.0f);
      for (Index first = panels.begin * width; first < panels.end * width; first += width) {
        VectorProduct call = weights.Call({first, std::min(first + width, columns)});
        float* const output = std::exchange(call.output, decoded) + first;
        decode(call);
        if (call.bias != nullptr) std::copy_n(call.bias + first, call.columns.size(), bias);
        const f32::Gemm gemm(isa, depth, call.columns.size());
        gemm.Pack(decoded, 1, depth, packed, gemm.panels());
        gemm.Run({.rows = rows,
                  .a = {.data = input.data<float>(), .stride = depth},
                  .b = packed,
                  .c = output,
                  .c_stride = columns,
                  .bias = bias,
                  .activation = {call.range.min, call.range.max}});
      }
    });
  });
}

}  // namespace

BlockFormat BlockFormatOf(DataType type, Isa isa) {
  if (type == DataType::kGgmlQ4) return DotKernels<NibbleKernels>(isa).ggml_q4;
  if (type == DataType::kInt4) return DotKernels<NibbleKernels>(isa).block_int4;
  const VectorKernels& kernels = DotKernels<VectorKernels>(isa);
  return type == DataType::kGgmlQ8 ? kernels.ggml_q8 : kernels.block_int8;
}

std::optional<Product> ProductOf(const BoundNode& node) {
  if (const auto* op = node.As<FullyConnected>()) {
    if (op->weights_format != FullyConnected::Format::kDefault) return std::nullopt;
    const MatrixSizes sizes = op->Sizes(node);
    return Product{node, op->Operands(node), sizes.rows, sizes.depth, sizes.columns, true};
  }
  const BatchMatMul& op = *node.As<BatchMatMul>();
  const MatrixSizes sizes = op.Sizes(node);
  if (op.adj_x || node.Input(1).elements() != sizes.depth * sizes.columns) return std::nullopt;
  return Product{node,        op.Operands(node), node.Input(0).elements() / sizes.depth,
                 sizes.depth, sizes.columns,     op.adj_y};
}

bool HasOwnStep(const BoundNode& node) {
  // With more rows, or with bytes that come from the cache, packed weights are faster.
  constexpr Index kMaxRows = 3;
  const std::optional<Product> product = ProductOf(node);
  if (!product) return false;
  const Operand& weights = product->operands.weights;
  if (kGgmlTypes.Contains(weights.dtype) ||
      (weights.quantized() && weights.quantization->block_size != 0)) {
    return true;
  }
  return SuitsMatrixVector(*product) && product->rows <= kMaxRows &&
         (WeightBits(weights.dtype) < 8 || weights.elements() > MachineCaches().l2 / 4);
}

bool SuitsMatrixVector(const Product& product) {
  return QuantizesInput(product.operands) && product.column_major &&
         product.depth * WeightBits(product.operands.weights.dtype) % 8 == 0;
}

void PlanMatrixVector(const Product& product, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const VectorKernels& kernels = DotKernels<VectorKernels>(planner.isa());
  const QuantizeKernels* quantize = &SimdKernels<QuantizeKernels>(planner.isa());
  const int bits = WeightBits(product.operands.weights.dtype);
  const IntegerFormat format = bits == 8 ? kernels.int8 : bits == 4 ? kernels.int4 : kernels.int2;
  const Index rows = product.rows, depth = product.depth;
  const StoredWeights weights(product, builder);
  const Buffer input = builder.Read(product.operands.input);
  const Buffer bytes = builder.Scratch(depth), scales = builder.Scratch(rows * sizeof(float));
  const TaskScratch prepared(builder, rows, RoundUp(depth, kPreparedGranule) * sizeof(int16_t));
  AddStep(builder, "dynamic_vector", product.node, [=](StepContext& context) {
    for (Index row = 0; row < rows; ++row) {
      const FloatRuns values = {input.data<float>() + row * depth, depth};
      const RowQuantization chosen = ChooseRowQuantization(quantize->range(values), true);
      QuantizeToBytes(*quantize, chosen, values, true, bytes.data<uint8_t>());
      format.prepare(bytes.data<uint8_t>(), depth, {true, chosen.zero_point},
                     prepared.For<int16_t>(row));
      scales.data<float>()[row] = chosen.scale;
    }
    weights.Multiply(context, format.multiply, prepared, scales.data<float>());
  });
}

bool SuitsBlockwise(const Product& product) {
  const Operand& weights = product.operands.weights;
  if (product.operands.arithmetic() != Arithmetic::kDecodedWeights || !product.column_major) {
    return false;
  }
  if (weights.dtype == DataType::kGgmlQ4 || weights.dtype == DataType::kGgmlQ8) return true;
  if (weights.dtype != DataType::kInt4 && weights.dtype != DataType::kInt8) return false;
  const auto& [scales, zero_points, axis, block] = *weights.quantization;
  return block != 0 && block % kUnit == 0 &&
         std::count(zero_points.begin(), zero_points.end(), 0) == std::ssize(zero_points);
}

void PlanBlockwise(const Product& product, Planner& planner) {
  // From here on, the float product's speed makes up for decoding and packing on every run.
  constexpr Index kLeastDecodingRows = 12;
  if (product.rows >= kLeastDecodingRows) return PlanDecodingProduct(product, planner);
  PlanBuilder& builder = planner.builder();
  const Index rows = product.rows, depth = product.depth;
  const BlockFormat format = BlockFormatOf(product.operands.weights.dtype, planner.isa());
  const StoredWeights weights(product, builder);
  const Buffer input = builder.Read(product.operands.input);
  const TaskScratch prepared(builder, rows, PreparedFloats(depth) * sizeof(float));
  AddStep(builder, "blockwise_vector", product.node, [=](StepContext& context) {
    for (Index row = 0; row < rows; ++row) {
      format.prepare(input.data<float>() + row * depth, depth, weights.block(),
                     prepared.For<float>(row));
    }
    weights.Multiply(context, format.multiply, prepared, nullptr);
  });
}

}  // namespace circlet::cpu::hybrid
