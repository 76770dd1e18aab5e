// Quantized SOFTMAX.

#include <algorithm>
#include <array>

#include "backends/cpu/kernels/byte_table.h"
#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/kernels/float_row.h"
#include "backends/cpu/kernels/integer_sum.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/integer.h"
#include "ops/math/normalization.h"
#include "ops/math/quantized_softmax.h"

namespace circlet::cpu::integer {
namespace {

// Rows that are transposed together, so that each has a lane of its own.
constexpr Index kBlockRows = 64;
// With fewer rows, too many lanes would be idle.
constexpr Index kLeastBlockRows = 4;
// Longer rows repay a table of their own results.
constexpr Index kLongestTransposedRow = 80;
static_assert(kLongestTransposedRow <= kLongestSoftmaxColumn);

class ByteSoftmax {
 public:
  ByteSoftmax(const Softmax& op, const Operand& input, Isa isa)
      : softmax_(op.beta, input.scale()),
        cols_(input.shape.back()),
        flip_(input.dtype == DataType::kInt8 ? 0x80 : 0),
        copy_(SimdKernels<general::CopyKernels>(isa).copy),
        of_columns_(SimdKernels<SumKernels>(isa).softmax_columns),
        tables_(TableKernelsOf(isa)) {
    for (size_t i = 0; i < terms_.size(); ++i)
      terms_[i] = static_cast<uint8_t>(Softmax8::Term(softmax_.exps[i % 256]) >> i / 256 * 8);
  }

  Index scratch_bytes() const {
    return cols_ > kLongestTransposedRow ? 1
                                         : cols_ * (kBlockRows + kSpareTotals * sizeof(int32_t));
  }

  void operator()(const std::byte* x, std::byte* y, Index rows, std::byte* scratch) const {
    for (Index count = 0; rows > 0; rows -= count, x += count * cols_, y += count * cols_) {
      count =
          cols_ > kLongestTransposedRow || rows < kLeastBlockRows ? 1 : std::min(rows, kBlockRows);
      if (count == 1) {
        RunRow(reinterpret_cast<const uint8_t*>(x), reinterpret_cast<uint8_t*>(y));
        continue;
      }
      copy_({1, {cols_, 1, kBlockRows}, {count, cols_, 1}}, x, scratch);
      of_columns_({reinterpret_cast<uint8_t*>(scratch), cols_, kBlockRows, count, flip_},
                  softmax_.exps.data(), reinterpret_cast<int32_t*>(scratch + cols_ * kBlockRows));
      copy_({1, {count, 1, cols_}, {cols_, kBlockRows, 1}}, scratch, y);
    }
  }

 private:
  void RunRow(const uint8_t* x, uint8_t* y) const {
    const SoftmaxRow row = {x, cols_, flip_};
    const auto [largest, sum] = tables_.sum_terms(row, terms_.data());
    tables_.normalize(row, largest, softmax_.exps.data(), Softmax8::Normalizer(sum, 8), y);
  }

  Softmax8 softmax_;
  Index cols_;
  uint8_t flip_;
  decltype(general::CopyKernels::copy) copy_;
  decltype(SumKernels::softmax_columns) of_columns_;
  const TableKernels& tables_;
  std::array<uint8_t, size_t{kTermBytes} * 256> terms_;
};

class WordSoftmax {
 public:
  WordSoftmax(const Softmax& op, const Operand& input)
      : softmax_(op.beta, input.scale()), cols_(input.shape.back()) {}

  static Index scratch_bytes() { return 1; }

  void operator()(const std::byte* x, std::byte* y, Index rows, std::byte* /*scratch*/) const {
    const auto* in = reinterpret_cast<const int16_t*>(x);
    for (Index i = 0; i < rows * cols_; i += cols_) {
      softmax_.Row({in + i, in + i + cols_}, reinterpret_cast<int16_t*>(y) + i);
    }
  }

 private:
  Softmax16 softmax_;
  Index cols_;
};

// `cycles` is a rough cost of one element.
template <typename Kernel>
void AddSoftmaxStep(const BoundNode& node, PlanBuilder& builder, double cycles, Kernel kernel) {
  const Operand& input = node.Input(0);
  const Index cols = input.shape.back(), row_bytes = ByteSize(input.dtype, cols);
  const Buffer in = builder.Read(input);
  const Buffer out = builder.Write(node.Output());
  builder.AllowInPlace(out, in);
  const Tasks tasks(builder, input.elements() / cols, cycles * (cols + 2));
  const TaskScratch scratch(builder, tasks.size(), kernel.scratch_bytes());
  AddStep(builder, "softmax", node, [=](StepContext& context) {
    tasks.Run(context, [&](Interval rows, Index task) {
      kernel(in.data() + rows.begin * row_bytes, out.data() + rows.begin * row_bytes, rows.size(),
             scratch.For(task));
    });
  });
}

Support SupportsSoftmax(const BoundNode& node, Isa /*isa*/) {
  return general::IsModerate(node.As<Softmax>()->beta) && HasFixedPointSoftmax(node) &&
                 node.Output().dtype == node.Input(0).dtype
             ? Support::Yes()
             : Support::No("it has an unusual beta, or an output of an unusual type or scale");
}

void BuildSoftmax(const Softmax& op, const BoundNode& node, Planner& planner) {
  const Operand& input = node.Input(0);
  if (input.dtype == DataType::kInt16) {
    return AddSoftmaxStep(node, planner.builder(), 12, WordSoftmax(op, input));
  }
  AddSoftmaxStep(node, planner.builder(), 2, ByteSoftmax(op, input, planner.isa()));
}

}  // namespace

void RegisterSoftmax(KernelRegistry& registry) {
  registry.Add<Softmax, BuildSoftmax>(kQuantizedTypes, SupportsSoftmax);
}

}  // namespace circlet::cpu::integer
