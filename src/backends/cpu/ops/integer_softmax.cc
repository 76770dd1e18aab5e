// Quantized SOFTMAX.

#include <algorithm>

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

class ByteSoftmax {
 public:
  ByteSoftmax(const Softmax& op, const Operand& input, Isa isa)
      : softmax_(op.beta, input.scale()),
        cols_(input.shape.back()),
        flip_(input.dtype == DataType::kInt8 ? 0x80 : 0),
        copy_(SimdKernels<general::CopyKernels>(isa).copy),
        of_columns_(SimdKernels<SumKernels>(isa).softmax_columns) {}

  Index scratch_bytes() const {
    return cols_ > kLongestSoftmaxColumn ? 1
                                         : cols_ * (kBlockRows + kSpareTotals * sizeof(int32_t));
  }

  void operator()(const std::byte* x, std::byte* y, Index rows, std::byte* scratch) const {
    for (Index count = 0; rows > 0; rows -= count, x += count * cols_, y += count * cols_) {
      count =
          cols_ > kLongestSoftmaxColumn || rows < kLeastBlockRows ? 1 : std::min(rows, kBlockRows);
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
    const Index cols = cols_;
    const int flip = flip_;
    int largest = 0;
    for (Index i = 0; i < cols; ++i) largest = std::max(largest, x[i] ^ flip);
    const auto exp = [&](Index i) { return softmax_.exps[largest - (x[i] ^ flip)]; };
    int64_t sum = 0;
    for (Index i = 0; i < cols; ++i) sum += Softmax8::Term(exp(i));
    const Multiplier normalizer = Softmax8::Normalizer(sum, 8);
    // Rescale, for numbers that are not negative: its two roundings are one addition and one shift.
    const int shift = std::min(31 - normalizer.shift, 63);
    const uint64_t rounding = (uint64_t{1} << 30) + (uint64_t{1} << (shift - 1));
    for (Index i = 0; i < cols; ++i) {
      const auto product = static_cast<uint64_t>(int64_t{exp(i)} * normalizer.mantissa);
      y[i] = static_cast<uint8_t>(std::min<uint64_t>((product + rounding) >> shift, 255) ^ flip);
    }
  }

  Softmax8 softmax_;
  Index cols_;
  uint8_t flip_;
  decltype(general::CopyKernels::copy) copy_;
  decltype(SumKernels::softmax_columns) of_columns_;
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
