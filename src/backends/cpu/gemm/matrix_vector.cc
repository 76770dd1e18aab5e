#include "backends/cpu/gemm/matrix_vector.h"

#include <algorithm>
#include <optional>

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/gemm/quantizer.h"
#include "backends/cpu/kernels/int8_gemm.h"
#include "backends/cpu/kernels/matrix_vector.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "base/work_meter.h"
#include "ops/nn/matmul.h"

namespace circlet::cpu::hybrid {
namespace {

// Of a product by one matrix, each of whose columns is a whole number of adjacent bytes.
std::optional<MatrixSizes> SizesOf(const BoundNode& node) {
  const auto* connected = node.As<FullyConnected>();
  const auto* product = node.As<BatchMatMul>();
  const bool column_major = connected
                                ? connected->weights_format == FullyConnected::Format::kDefault
                                : product->adj_y && !product->adj_x;
  if (!column_major || !QuantizesInput(WeightedOperandsOf(node))) return std::nullopt;
  MatrixSizes sizes = connected ? connected->Sizes(node) : product->Sizes(node);
  const Operand& weights = node.Input(1);
  if (weights.elements() != sizes.depth * sizes.columns ||
      sizes.depth * WeightBits(weights.dtype) % 8 != 0)
    return std::nullopt;
  sizes.rows = node.Input(0).elements() / sizes.depth;
  return sizes;
}

IntegerFormat FormatFor(DataType type, Isa isa) {
  const VectorKernels& kernels = DotKernels<VectorKernels>(isa);
  const int bits = WeightBits(type);
  return bits == 8 ? kernels.int8 : bits == 4 ? kernels.int4 : kernels.int2;
}

class MatrixVectorStep {
 public:
  MatrixVectorStep(const WeightedOperands& operands, MatrixSizes sizes, Isa isa,
                   PlanBuilder& builder)
      : quantize_(SimdKernels<QuantizeKernels>(isa)),
        format_(FormatFor(operands.weights.dtype, isa)),
        sizes_(sizes),
        type_(operands.weights),
        range_(FloatRange(operands.activation)),
        input_(builder.Read(operands.input)),
        weights_(builder.Read(operands.weights)),
        bias_(builder.Read(operands.bias)),
        output_(builder.Write(operands.output)),
        bytes_(builder.Scratch(sizes.depth)),
        scales_(builder.Scratch(sizes.rows * sizeof(float))),
        prepared_(builder.Scratch(sizes.rows * RowWords() * sizeof(int16_t))) {
    constexpr double kWeightsPerCycle = 8;
    const double column_cycles = static_cast<double>(sizes.rows * sizes.depth) / kWeightsPerCycle;
    const Index tasks = Tasks(builder, sizes.columns, column_cycles).size();
    // Spare parts let a thread that gets more bandwidth take more. Each is still a long stream.
    constexpr Index kLeastPartBytes = 256 * 1024, kPartsPerTask = 4;
    const Index bytes = static_cast<Index>(type_.bytes());
    parts_ = tasks == 1
                 ? 1
                 : tasks * std::clamp<Index>(bytes / tasks / kLeastPartBytes, 1, kPartsPerTask);
    // Several rows take turns on weights that stay in L2.
    if (sizes.rows > 1) parts_ = std::max(parts_, DivideUp(bytes, MachineCaches().l2 / 4));
    parts_ = std::min<Index>(parts_, sizes.columns);
    parallel_ = tasks > 1;
  }

  void operator()(StepContext& context) const {
    for (Index row = 0; row < sizes_.rows; ++row) Prepare(row);
    const auto multiply = [&](size_t part, int) {
      Multiply(Interval{0, sizes_.columns}.Part(static_cast<Index>(part), parts_));
    };
    if (parallel_) return context.ParallelFor(parts_, multiply);
    for (Index part = 0; part < parts_; ++part) multiply(part, 0);
  }

 private:
  Index RowWords() const { return RoundUp(sizes_.depth, kPreparedGranule); }

  void Prepare(Index row) const {
    const FloatRuns values = {input_.data<float>() + row * sizes_.depth, sizes_.depth};
    const RowQuantization chosen = ChooseRowQuantization(quantize_.range(values), true);
    QuantizeToBytes(quantize_, chosen, values, true, bytes_.data<uint8_t>());
    format_.prepare(bytes_.data<uint8_t>(), sizes_.depth, {true, chosen.zero_point},
                    prepared_.data<int16_t>() + row * RowWords());
    scales_.data<float>()[row] = chosen.scale;
  }

  void Multiply(Interval columns) const {
    for (Index row = 0; row < sizes_.rows; ++row) {
      CountWork(columns.size() * sizes_.depth);
      format_.multiply({.weights = weights_.data(),
                        .depth = sizes_.depth,
                        .columns = columns,
                        .row = prepared_.data<int16_t>() + row * RowWords(),
                        .row_scale = scales_.data<float>()[row],
                        .scales = type_.quantization->scales.data(),
                        .scale_step = type_.per_channel() ? 1 : 0,
                        .bias = bias_.data<float>(),
                        .range = range_,
                        .output = output_.data<float>() + row * sizes_.columns});
    }
  }

  const QuantizeKernels& quantize_;
  IntegerFormat format_;
  MatrixSizes sizes_;
  TensorType type_;
  Range<float> range_;
  Buffer input_, weights_, bias_, output_, bytes_, scales_, prepared_;
  Index parts_;
  bool parallel_;
};

Support Suits(const BoundNode& node, Isa /*isa*/) {
  return SizesOf(node) ? Support::Yes() : Support::No("it has no kernel for these weights");
}

void Build(const BoundNode& node, Planner& planner) {
  AddStep(
      planner.builder(), "dynamic_vector", node,
      MatrixVectorStep(WeightedOperandsOf(node), *SizesOf(node), planner.isa(), planner.builder()));
}

}  // namespace

bool PrefersMatrixVector(const BoundNode& node) {
  // Packed weights are faster with more rows, or if they come from the cache. Arm's narrow vectors
  // make them faster always: unpacked, the input's zero point doubles the products.
  constexpr Index kMaxRows = 3, kMostPackedNarrowWeights = 512 * 1024;
  const std::optional<MatrixSizes> sizes = SizesOf(node);
  const Operand& weights = node.Input(1);
  if (!sizes || sizes->rows > kMaxRows || IsNative(Isa::kNeon)) return false;
  if (WeightBits(weights.dtype) == 8) return weights.elements() > MachineCaches().l2;
  return weights.elements() > kMostPackedNarrowWeights || sizes->depth % (4 * kFieldGroups) != 0;
}

void RegisterMatrixVector(KernelRegistry& registry) {
  registry.Add<FullyConnected, Build>(DataType::kFloat32, Suits);
  registry.Add<BatchMatMul, Build>(DataType::kFloat32, Suits);
}

}  // namespace circlet::cpu::hybrid
