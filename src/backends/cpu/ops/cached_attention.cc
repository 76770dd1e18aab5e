// The queries that share a key head are the rows of one matrix, so its cache is read once for all.

#include <algorithm>

#include "backends/cpu/kernels/transformer.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "backends/cpu/ops/transformer.h"
#include "base/work_meter.h"

namespace circlet::cpu {
namespace {

// The rows that take turns on a segment while it is in the cache.
constexpr Index kBandRows = 8 * kAttentionRows;
// A band of fewer rows does not repay a copy of the cache as floats.
constexpr Index kLeastWideningRows = 3 * kAttentionRows;
// With fewer products than this, waking another thread costs more than it saves.
constexpr Index kLeastParallelProducts = 40'000;

class Step {
 public:
  using Op = CachedAttention;

  Step(const Op& op, const BoundNode& node, Isa isa, PlanBuilder& builder)
      : op_(op),
        kernels_(&SimdKernels<TransformerKernels>(isa)),
        tokens_(node.Input(Op::kQueries).shape[0]),
        stored_(node.Input(Op::kKeys).shape[0]),
        key_heads_(node.Input(Op::kKeys).shape[1]),
        depth_(node.Input(Op::kKeys).shape[2]),
        group_(node.Input(Op::kQueries).shape[1] / key_heads_),
        rows_(tokens_ * group_),
        pages_(node.Input(Op::kCache).shape[0]),
        queries_(builder.Read(node.Input(Op::kQueries))),
        keys_(builder.Read(node.Input(Op::kKeys))),
        values_(builder.Read(node.Input(Op::kValues))),
        position_(builder.Read(node.Input(Op::kPosition))),
        old_cache_(builder.Read(node.Input(Op::kCache))),
        output_(builder.Write(node.Output(0))),
        cache_(builder.Write(node.Output(1))),
        storing_(builder, stored_, 2.0 * static_cast<double>(key_heads_ * depth_)),
        scratch_(builder.ScratchForThreads(
            builder.threads(), (kBandRows + kAttentionRows) * partial() * sizeof(float))) {
    builder.AllowInPlace(cache_, old_cache_);
    if (Widens(rows_)) {
      widened_ = builder.ScratchForThreads(builder.threads(),
                                           2 * kAttentionSegment * depth_ * sizeof(float));
    }
    // A lone token has too few rows to share out, so the threads share its segments.
    if (tokens_ == 1 && builder.threads() > 1) {
      const Index segments = DivideUp(pages_ * Op::kPage, kAttentionSegment);
      partials_ = builder.Scratch(key_heads_ * segments * rows_ * partial() * sizeof(float));
    }
  }

  void operator()(StepContext& context) const {
    const Index position = *position_.data<int32_t>();
    Op::RequireRoom(position, stored_, pages_);
    if (cache_.data() != old_cache_.data())
      std::copy_n(old_cache_.data(), cache_.bytes(), cache_.data());
    storing_.Run(context, [&](Interval tokens, Index) { Store(position, tokens); });

    const Index first = position + stored_ - tokens_;
    const Index seen = Visible(first, rows_ - 1).size();
    const bool parallel = 2 * key_heads_ * rows_ * seen * depth_ >= kLeastParallelProducts;
    if (parallel && partials_ && Segments(first, {0, rows_}).size() > 1)
      return AttendBySegments(context, first);
    // Later rows see more, so each thread's share of the tasks should be whole heads.
    const Index bands = DivideUp(rows_, kBandRows);
    const auto attend = [&](size_t task, int thread) {
      const Index row = static_cast<Index>(task) % bands * kBandRows;
      AttendBand(first, static_cast<Index>(task) / bands, {row, std::min(rows_, row + kBandRows)},
                 thread);
    };
    if (parallel) return context.ParallelFor(key_heads_ * bands, attend);
    for (Index task = 0; task < key_heads_ * bands; ++task) attend(task, 0);
  }

 private:
  Index partial() const { return PartialFloats(depth_); }
  bool Widens(Index rows) const { return kernels_->widen && rows >= kLeastWideningRows; }

  CacheHead Head(Index key_head) const {
    const Index size = 2 * Op::kPage * depth_;
    return {cache_.data<uint16_t>() + key_head * size, key_heads_ * size, depth_};
  }
  // Where a key head's row lies in the queries and in the output.
  Index Offset(Index key_head, Index row) const {
    return ((row / group_ * key_heads_ + key_head) * group_ + row % group_) * depth_;
  }
  // `first` is the position of the first query.
  Interval Visible(Index first, Index row) const {
    const Index end = first + row / group_ + 1;
    return {op_.window == 0 ? 0 : std::max<Index>(0, end - op_.window), end};
  }
  Interval Segments(Index first, Interval rows) const {
    return {Visible(first, rows.begin).begin / kAttentionSegment,
            DivideUp(Visible(first, rows.end - 1).end, kAttentionSegment)};
  }

  void Store(Index position, Interval tokens) const {
    for (Index head = 0; head < key_heads_; ++head) {
      for (Index token = tokens.begin; token < tokens.end; ++token) {
        const Index at = (token * key_heads_ + head) * depth_;
        kernels_->store(Head(head), position + token, keys_.data<float>() + at,
                        values_.data<float>() + at);
      }
    }
  }

  // The partials of one segment, for at most a tile of rows.
  void AttendTile(Index first, Index key_head, Interval rows, Index segment, float* widened,
                  float* partials) const {
    const Interval bounds = {segment * kAttentionSegment, (segment + 1) * kAttentionSegment};
    AttentionTile tile{
        .rows = static_cast<int>(rows.size()),
        .scale = op_.scale,
        .logit_cap = op_.logit_cap,
        .prefetch_next_segment = rows_ <= kBandRows && Visible(first, rows.begin).end > bounds.end,
        .widened = widened,
        .partials = partials};
    for (int i = 0; i < tile.rows; ++i) {
      const Interval visible = Visible(first, rows.begin + i);
      tile.queries[i] = queries_.data<float>() + Offset(key_head, rows.begin + i);
      tile.visible[i] = {std::clamp(visible.begin, bounds.begin, bounds.end - 1),
                         std::clamp(visible.end, bounds.begin, bounds.end)};
      if (visible.begin >= bounds.end) tile.visible[i].end = tile.visible[i].begin;
    }
    CountWork(2 * rows.size() * kAttentionSegment * depth_);
    kernels_->attend(Head(key_head), tile);
  }

  void AttendBand(Index first, Index key_head, Interval band, int thread) const {
    float* const totals = scratch_.For<float>(thread);
    float* const widened = Widens(band.size()) ? widened_.For<float>(thread) : nullptr;
    float* const partials = totals + kBandRows * partial();
    std::fill_n(totals, band.size() * partial(), 0.0f);
    const Interval segments = Segments(first, band);
    for (Index segment = segments.begin; segment < segments.end; ++segment) {
      if (widened) {
        const Index begin = segment * kAttentionSegment;
        kernels_->widen(Head(key_head),
                        {std::max(begin, Visible(first, band.begin).begin),
                         std::min(begin + kAttentionSegment, Visible(first, band.end - 1).end)},
                        widened);
      }
      for (Index row = band.begin; row < band.end; row += kAttentionRows) {
        const Interval rows = {row, std::min(band.end, row + kAttentionRows)};
        AttendTile(first, key_head, rows, segment, widened, partials);
        for (Index i = 0; i < rows.size(); ++i) {
          kernels_->merge(partials + i * partial(), depth_,
                          totals + (row + i - band.begin) * partial());
        }
      }
    }
    for (Index i = 0; i < band.size(); ++i) {
      kernels_->normalize(totals + i * partial(), depth_,
                          output_.data<float>() + Offset(key_head, band.begin + i));
    }
  }

  void AttendBySegments(StepContext& context, Index first) const {
    const Interval segments = Segments(first, {0, rows_});
    const auto partial_of = [&](Index task, Index row) {
      return partials_.data<float>() + (task * rows_ + row) * partial();
    };
    context.ParallelFor(key_heads_ * segments.size(), [&](size_t index, int) {
      const auto task = static_cast<Index>(index);
      for (Index row = 0; row < rows_; row += kAttentionRows) {
        AttendTile(first, task / segments.size(), {row, std::min(rows_, row + kAttentionRows)},
                   segments.begin + task % segments.size(), nullptr, partial_of(task, row));
      }
    });
    float* const total = scratch_.For<float>(0);
    for (Index head = 0; head < key_heads_; ++head) {
      for (Index row = 0; row < rows_; ++row) {
        std::fill_n(total, partial(), 0.0f);
        for (Index i = 0; i < segments.size(); ++i)
          kernels_->merge(partial_of(head * segments.size() + i, row), depth_, total);
        kernels_->normalize(total, depth_, output_.data<float>() + Offset(head, row));
      }
    }
  }

  Op op_;
  const TransformerKernels* kernels_;
  Index tokens_, stored_, key_heads_, depth_;
  Index group_;  // Query heads for each key head.
  Index rows_;   // For each key head: the group of each token in turn.
  Index pages_;
  Buffer queries_, keys_, values_, position_, old_cache_, output_, cache_;
  Tasks storing_;
  ThreadScratch scratch_, widened_;
  Buffer partials_;
};

Support HasWholeVectors(const BoundNode& node, Isa) {
  if (node.Input(0).shape.back() % kAttentionGranule == 0) return Support::Yes();
  return Support::No(Format("its heads' depth is no multiple of {}", kAttentionGranule));
}

void Build(const CachedAttention& op, const BoundNode& node, Planner& planner) {
  AddStep(planner.builder(), "cached_attention", node,
          Step(op, node, planner.isa(), planner.builder()));
}

}  // namespace

void RegisterCachedAttention(KernelRegistry& registry) {
  registry.Add<CachedAttention, Build>(DataType::kFloat32, HasWholeVectors);
}

}  // namespace circlet::cpu
