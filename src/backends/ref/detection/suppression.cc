// Soft non-maximum suppression (Bodla et al., 2017); with a sigma of 0, the ordinary kind.

#include <algorithm>
#include <cmath>

#include "backends/ref/registry.h"
#include "ops/detection/box.h"
#include "ops/detection/detection.h"

namespace circlet::ref {
namespace {

struct Candidate {
  int32_t box;
  float score;
  int32_t compared;  // With this many of the boxes kept.
  bool kept = false;

  // Equal scores are left to the heap, as TFLite leaves them.
  bool operator<(const Candidate& other) const { return score < other.score; }
};

struct Suppression {
  const Box* boxes;
  float iou_threshold;
  float score_threshold;
  float sigma;

  // Either pair of opposite corners may be given.
  Box BoxAt(int32_t index) const {
    const Box& box = boxes[index];
    return {std::min(box.top, box.bottom), std::min(box.left, box.right),
            std::max(box.top, box.bottom), std::max(box.left, box.right)};
  }

  // Lowers the score for each box kept since the last call. False if one suppresses it outright.
  bool Survives(Candidate& candidate, const int32_t* kept, int32_t count) const {
    for (int32_t i = count - 1; i >= candidate.compared && candidate.score > score_threshold; --i) {
      const float overlap = Overlap(BoxAt(candidate.box), BoxAt(kept[i]));
      if (overlap >= iou_threshold) return false;
      if (sigma > 0) candidate.score *= std::exp(-0.5f / sigma * overlap * overlap);
    }
    candidate.compared = count;
    return candidate.score > score_threshold;
  }

  // Returns how many boxes it kept. `kept_scores` may be null.
  int32_t Run(std::span<const float> scores, Candidate* heap, std::span<int32_t> kept,
              float* kept_scores, StepContext& context) const {
    Candidate* end = heap;
    const auto push = [&](const Candidate& candidate) {
      *end++ = candidate;
      std::push_heap(heap, end);
    };
    for (int32_t i = 0; i < std::ssize(scores); ++i) {
      if (scores[i] > score_threshold) push({i, scores[i], 0});
    }
    const int64_t most = std::min(end - heap, std::ssize(kept));
    int32_t count = 0;
    while (count < most && end != heap) {
      context.CheckInterrupt();
      std::pop_heap(heap, end);
      Candidate best = *--end;
      const float before = best.score;
      if (best.kept || !Survives(best, kept.data(), count)) continue;
      if (best.score == before) {
        if (kept_scores != nullptr) kept_scores[count] = best.score;
        kept[count++] = best.box;
        best.kept = true;
      }
      // Even a kept box goes back, to be dropped when it next comes up, so that ties fall as in
      // TFLite.
      push(best);
    }
    return count;
  }
};

void BuildNonMaxSuppression(const BoundNode& node, PlanBuilder& builder) {
  const bool soft = node.Is<NonMaxSuppressionV5>();
  const int64_t box_count = node.Input(1).elements();
  const int64_t most = node.Output().elements();
  const Buffer boxes = builder.Read(node.Input(0));
  const Buffer scores = builder.Read(node.Input(1));
  const Buffer iou_threshold = builder.Read(node.Input(3));
  const Buffer score_threshold = builder.Read(node.Input(4));
  const Buffer sigma = builder.Read(node.OptionalInput(5));
  const Buffer heap = builder.Scratch(box_count * sizeof(Candidate));
  const Buffer kept = builder.Write(node.Output(0));
  const Buffer kept_scores = soft ? builder.Write(node.Output(1)) : Buffer();
  const Buffer count = builder.Write(node.Output(node.output_count() - 1));
  builder.AddStep(node, [=](StepContext& context) {
    const Suppression suppression{boxes.data<Box>(), *iou_threshold.data<float>(),
                                  *score_threshold.data<float>(), soft ? *sigma.data<float>() : 0};
    RequireValue(suppression.sigma >= 0, "sigma is {}; expected at least 0", suppression.sigma);
    std::fill_n(kept.data<int32_t>(), most, 0);
    if (soft) std::fill_n(kept_scores.data<float>(), most, 0.0f);
    *count.data<int32_t>() =
        suppression.Run(std::span(scores.data<float>(), box_count), heap.data<Candidate>(),
                        std::span(kept.data<int32_t>(), most), kept_scores.data<float>(), context);
  });
}

}  // namespace

void RegisterSuppressionKernels(KernelRegistry& registry) {
  registry.Add<NonMaxSuppressionV4, BuildNonMaxSuppression>(DataType::kFloat32);
  registry.Add<NonMaxSuppressionV5, BuildNonMaxSuppression>(DataType::kFloat32);
}

}  // namespace circlet::ref
