// MaskedAttention, for a few query rows at a time, so that the scores never leave L1.

#include <algorithm>
#include <utility>

#include "backends/cpu/gemm/float_gemm.h"
#include "backends/cpu/kernels/float_row.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/general.h"
#include "base/work_meter.h"
#include "ops/nn/matmul.h"
#include "ops/transformer/raised.h"

namespace circlet::cpu::general {
namespace {

// With fewer queries than this, packing the keys and values costs more than it saves.
constexpr Index kLeastPackedQueries = 4;
// Blocks of queries are a multiple of this, the product's common tile heights.
constexpr Index kRowGranule = 12;

class AttentionStep {
 public:
  AttentionStep(const BoundNode& node, Isa isa, PlanBuilder& builder)
      : a_(*node.As<MaskedAttention>()),
        isa_(isa),
        kernels_(SimdKernels<RowKernels>(isa)),
        query_(builder.Read(node.Input(0))),
        key_(builder.Read(node.Input(1))),
        value_(builder.Read(node.Input(2))),
        mask_(builder.Read(node.OptionalInput(3))),
        output_(builder.Write(node.Output())),
        packs_(a_.queries >= kLeastPackedQueries) {
    const Index fitting = MachineCaches().l1 / 2 / (a_.keys * Index{sizeof(float)});
    block_rows_ = std::min(a_.queries, std::max(fitting / kRowGranule, Index{2}) * kRowGranule);
    const Index heads = std::ssize(a_.output.starts);
    const double products = 1.0 * a_.keys * (a_.depth + a_.value_depth);
    tasks_ = Tasks(builder, heads * a_.queries, products / (packs_ ? 10 : 2));
    const auto take = [&](Index floats) {
      return std::exchange(floats_, floats_ + RoundUp(floats, kAlignment / sizeof(float)));
    };
    take(block_rows_ * a_.keys);
    mixed_ = take(block_rows_ * a_.value_depth);
    factors_ = take(block_rows_);
    packed_keys_ = take(packs_ ? f32::Gemm(isa, a_.depth, a_.keys).packed_floats() : 0);
    packed_values_ = take(packs_ ? f32::Gemm(isa, a_.keys, a_.value_depth).packed_floats() : 0);
    scratch_ = TaskScratch(builder, tasks_.size(), floats_ * sizeof(float));
  }

  void operator()(StepContext& context) const {
    tasks_.Run(context, [&](Interval mine, Index task) {
      for (Index i = mine.begin, count = 0; i < mine.end; i += count) {
        const Index row = i % a_.queries;
        count = std::min(a_.queries - row, mine.end - i);
        RunHead(i / a_.queries, {row, row + count}, scratch_.For<float>(task));
      }
    });
  }

 private:
  static float* RowOf(const Buffer& buffer, const MaskedAttention::Matrices& matrices, Index head,
                      Index row) {
    return buffer.data<float>() + matrices.starts[head] + row * matrices.row_stride;
  }

  // How many keys these rows need: the mask hides the rest from them all.
  Index LiveKeys(Index head, Interval rows, float* scratch) const {
    constexpr float kHidden = MaskedAttention::kHidden;
    if (!mask_ || !(RowOf(mask_, a_.mask, head, rows.end - 1)[a_.keys - 1] <= kHidden))
      return a_.keys;
    const ReduceKernels& largest = kernels_.reduce[static_cast<int>(Reducer::kMax)];
    const Index count = a_.mask.row_stride == 0 ? 1 : rows.size();
    const float* mask = RowOf(mask_, a_.mask, head, rows.begin);
    largest.columns({mask, scratch, count, a_.keys}, a_.mask.row_stride);
    Index live = a_.keys;
    while (live > 1 && scratch[live - 1] <= kHidden) --live;
    // A row that sees nothing weighs all keys alike.
    for (Index row = 0; row < count; ++row) {
      largest.rows({mask + row * a_.mask.row_stride, scratch, 1, live});
      if (!(scratch[0] > kHidden / 2)) return a_.keys;
    }
    return live;
  }

  // `scratch` starts with the scores.
  void RunHead(Index head, Interval rows, float* scratch) const {
    const Index keys = LiveKeys(head, rows, scratch);
    const f32::Gemm score_gemm(isa_, a_.depth, keys), value_gemm(isa_, keys, a_.value_depth);
    const float* key = RowOf(key_, a_.key, head, 0);
    const float* value = RowOf(value_, a_.value, head, 0);
    if (packs_) {
      score_gemm.Pack(key, a_.key.col_stride, a_.key.row_stride, scratch + packed_keys_,
                      score_gemm.panels());
      value_gemm.Pack(value, a_.value.row_stride, a_.value.col_stride, scratch + packed_values_,
                      value_gemm.panels());
      key = scratch + packed_keys_;
      value = scratch + packed_values_;
    }
    for (Index row = rows.begin; row < rows.end; row += block_rows_) {
      const Index count = std::min(block_rows_, rows.end - row);
      Multiply(score_gemm, RowOf(query_, a_.query, head, row), a_.query.row_stride, count, key,
               a_.key.col_stride, a_.key.row_stride, scratch);
      kernels_.exponentiate(scratch, count, keys, a_.scale,
                            mask_ ? RowOf(mask_, a_.mask, head, row) : nullptr, a_.mask.row_stride,
                            scratch + factors_);
      Multiply(value_gemm, scratch, keys, count, value, a_.value.row_stride, a_.value.col_stride,
               scratch + mixed_);
      kernels_.scale_rows(
          {scratch + mixed_, RowOf(output_, a_.output, head, row), count, a_.value_depth},
          scratch + factors_, a_.output.row_stride);
    }
  }

  // Into a dense matrix. The strides of `right` matter only if it is not packed.
  void Multiply(const f32::Gemm& gemm, const float* left, Index left_stride, Index rows,
                const float* right, Index depth_stride, Index col_stride, float* product) const {
    const Index cols = gemm.cols();
    if (packs_) {
      return gemm.Run({.rows = rows,
                       .a = {.data = left, .stride = left_stride},
                       .b = right,
                       .c = product,
                       .c_stride = cols});
    }
    CountWork(rows * gemm.depth() * cols);
    for (Index row = 0; row < rows; ++row, left += left_stride, product += cols) {
      if (col_stride == 1) {
        kernels_.mix_rows({right, product, gemm.depth(), cols}, depth_stride, left);
      } else {
        kernels_.dot_rows({right, product, cols, gemm.depth()}, col_stride, left);
      }
    }
  }

  MaskedAttention a_;
  Isa isa_;
  const RowKernels& kernels_;
  Buffer query_, key_, value_, mask_, output_;
  bool packs_;
  Index block_rows_;
  Tasks tasks_;
  TaskScratch scratch_;
  // Places in a task's scratch memory, and its size.
  Index mixed_, factors_, packed_keys_, packed_values_, floats_ = 0;
};

Support HasModerateScale(const BoundNode& node, Isa) {
  return IsModerate(node.As<MaskedAttention>()->scale)
             ? Support::Yes()
             : Support::No("its scale is negative or extreme");
}

void BuildAttention(const BoundNode& node, Planner& planner) {
  AddStep(planner.builder(), "attention", node,
          AttentionStep(node, planner.isa(), planner.builder()));
}

}  // namespace

void RegisterAttention(KernelRegistry& registry) {
  if constexpr (IsBuilt(BatchMatMul::kName)) {
    registry.Insert({MaskedAttention::kName, DataType::kFloat32, HasModerateScale, BuildAttention});
  }
}

}  // namespace circlet::cpu::general
