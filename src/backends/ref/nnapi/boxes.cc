// Kernels that move boxes and keep the best of those that overlap.

#include <algorithm>
#include <cmath>
#include <tuple>

#include "backends/ref/nnapi/corners.h"
#include "backends/ref/registry.h"
#include "ops/detection/box.h"
#include "ops/nnapi/regions.h"

namespace circlet::ref {
namespace {

struct ImageSize {
  float height, width;
};

Corners Around(float x, float y, float width, float height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

Corners Moved(const Corners& box, const float* delta, ImageSize image) {
  const Corners moved =
      Around(box.center_x() + delta[0] * box.width(), box.center_y() + delta[1] * box.height(),
             std::exp(delta[2]) * box.width(), std::exp(delta[3]) * box.height());
  const auto clip = [](float value, float limit) { return std::min(std::max(value, 0.0f), limit); };
  return {clip(moved.x1, image.width), clip(moved.y1, image.height), clip(moved.x2, image.width),
          clip(moved.y2, image.height)};
}

// Its score is never NaN, so candidates can be sorted.
struct Candidate {
  float score;
  Corners box;
  int32_t row;
  int32_t label = 0;
  int32_t image = 0;
};

bool Better(const Candidate& a, const Candidate& b) {
  return std::tie(b.score, a.label, a.row) < std::tie(a.score, b.label, b.row);
}

float OverlapOf(const Corners& a, const Corners& b) {
  return Overlap({a.y1, a.x1, a.y2, a.x2}, {b.y1, b.x1, b.y2, b.x2});
}

// Sorts the range, and returns the end of its `limit` best. A negative limit is none.
Candidate* KeepBest(Candidate* begin, Candidate* end, int64_t limit) {
  std::sort(begin, end, Better);
  return limit < 0 ? end : begin + std::min<int64_t>(end - begin, limit);
}

// Takes the best in turn, up to `limit`, and after each drops the others for which
// survives(candidate, overlap) is false. Returns the end of those taken. Ties fall as on Android,
// where the last candidate takes a dropped one's place.
template <typename Survives>
Candidate* Suppress(Candidate* begin, Candidate* end, int64_t limit, StepContext& context,
                    const Survives& survives) {
  for (; begin != end && limit != 0; ++begin, --limit) {
    context.CheckInterrupt();
    std::iter_swap(begin, std::max_element(begin, end, [](const Candidate& a, const Candidate& b) {
                     return a.score < b.score;
                   }));
    for (Candidate* other = begin + 1; other != end;) {
      if (survives(*other, OverlapOf(other->box, begin->box))) {
        ++other;
      } else {
        *other = *--end;
      }
    }
  }
  return begin;
}

Candidate* SuppressOutright(Candidate* begin, Candidate* end, int64_t limit, float iou_threshold,
                            StepContext& context) {
  return Suppress(begin, end, limit, context,
                  [&](Candidate&, float overlap) { return overlap < iou_threshold; });
}

// Sizes `output` for one member of each candidate.
template <typename T>
void Deliver(DynamicTensor& output, std::span<const Candidate> kept, T Candidate::*member) {
  const auto count = std::ssize(kept);
  const Shape shape = std::is_same_v<T, Corners> ? Shape{count, 4} : Shape{count};
  auto* values = reinterpret_cast<T*>(output.Resize(shape, kept.size() * sizeof(T)));
  for (const Candidate& candidate : kept) *values++ = candidate.*member;
}

class LimitedNms {
 public:
  LimitedNms(const BoxWithNmsLimit& op, const BoundNode& node, PlanBuilder& builder)
      : op_(op),
        rows_(static_cast<int32_t>(node.Input(0).shape[0])),
        classes_(static_cast<int32_t>(node.Input(0).shape[1])),
        scores_(builder.Read(node.Input(0))),
        boxes_(builder.Read(node.Input(1))),
        images_(builder.Read(node.Input(2))),
        room_(builder.Scratch(node.Input(0).elements() * sizeof(Candidate))) {
    for (int i = 0; i < node.output_count(); ++i)
      outputs_[i] = &builder.WriteDynamic(node.Output(i));
  }

  void operator()(StepContext& context) const {
    const auto* images = images_.data<int32_t>();
    auto* end = room_.data<Candidate>();
    for (int32_t first = 0, last = 0; first < rows_; first = last) {
      while (last < rows_ && images[last] == images[first]) ++last;
      Candidate* begin = end;
      for (int32_t label = 1; label < classes_; ++label)
        end = Add(first, last, label, end, context);
      end = KeepBest(begin, end, op_.max_boxes);
      std::sort(begin, end, [](const Candidate& a, const Candidate& b) {
        return a.label != b.label ? a.label < b.label : Better(a, b);
      });
    }
    const std::span<const Candidate> kept(room_.data<Candidate>(), end);
    Deliver(*outputs_[0], kept, &Candidate::score);
    Deliver(*outputs_[1], kept, &Candidate::box);
    Deliver(*outputs_[2], kept, &Candidate::label);
    Deliver(*outputs_[3], kept, &Candidate::image);
  }

 private:
  // Appends what is kept of one class in the rows [first, last).
  Candidate* Add(int32_t first, int32_t last, int32_t label, Candidate* begin,
                 StepContext& context) const {
    Candidate* end = begin;
    for (int32_t row = first; row < last; ++row) {
      const int32_t at = row * classes_ + label;
      const Candidate candidate = {scores_.data<float>()[at], boxes_.data<Corners>()[at].Checked(),
                                   row, label, images_.data<int32_t>()[row]};
      if (candidate.score > op_.score_threshold) *end++ = candidate;
    }
    return Suppress(begin, end, op_.max_boxes, context, [&](Candidate& other, float overlap) {
      other.score *= Decay(overlap);
      return other.score >= op_.nms_score_threshold;
    });
  }

  float Decay(float overlap) const {
    using Kernel = BoxWithNmsLimit::Kernel;
    if (op_.kernel == Kernel::kGaussian) return std::exp(-overlap * overlap / op_.sigma);
    if (overlap < op_.iou_threshold) return 1;
    return op_.kernel == Kernel::kLinear ? 1 - overlap : 0;
  }

  BoxWithNmsLimit op_;
  int32_t rows_, classes_;
  Buffer scores_, boxes_, images_, room_;
  std::array<DynamicTensor*, 4> outputs_{};
};

class Proposals {
 public:
  Proposals(const GenerateProposals& op, const BoundNode& node, PlanBuilder& builder)
      : op_(op),
        shape_(node.Input(0).shape),
        scores_(builder.Read(node.Input(0))),
        deltas_(builder.Read(node.Input(1))),
        anchors_(builder.Read(node.Input(2))),
        sizes_(builder.Read(node.Input(3))),
        room_(builder.Scratch(shape_.elements() * sizeof(Candidate))) {
    for (int i = 0; i < node.output_count(); ++i)
      outputs_[i] = &builder.WriteDynamic(node.Output(i));
  }

  void operator()(StepContext& context) const {
    const auto limit = [](int32_t most) { return most > 0 ? most : -1; };
    auto* end = room_.data<Candidate>();
    for (int32_t image = 0; image < shape_[0]; ++image) {
      const ImageSize size = sizes_.data<ImageSize>()[image];
      Candidate* begin = end;
      end = KeepBest(begin, AddAll(image, size, begin), limit(op_.max_candidates));
      end = std::remove_if(begin, end, [&](const Candidate& candidate) {
        const Corners& box = candidate.box;
        return !(box.width() > op_.min_size && box.height() > op_.min_size &&
                 box.center_x() < size.width && box.center_y() < size.height);
      });
      end = SuppressOutright(begin, end, limit(op_.max_boxes), op_.iou_threshold, context);
    }
    const std::span<const Candidate> kept(room_.data<Candidate>(), end);
    Deliver(*outputs_[0], kept, &Candidate::score);
    Deliver(*outputs_[1], kept, &Candidate::box);
    Deliver(*outputs_[2], kept, &Candidate::image);
  }

 private:
  Candidate* AddAll(int32_t image, ImageSize size, Candidate* end) const {
    const int64_t count = shape_.Product(1, 4);
    for (int32_t row = 0; row < count; ++row) {
      const int64_t pixel = row / shape_[3];
      const int64_t line = pixel / shape_[2];
      const float x = static_cast<float>(pixel % shape_[2]) * op_.stride_w;
      const float y = static_cast<float>(line) * op_.stride_h;
      const Corners& anchor = anchors_.data<Corners>()[row % shape_[3]].Checked();
      const Corners placed = {anchor.x1 + x, anchor.y1 + y, anchor.x2 + x, anchor.y2 + y};
      const int64_t at = image * count + row;
      const float score = scores_.data<float>()[at];
      if (std::isnan(score)) continue;
      *end++ = {score, Moved(placed, deltas_.data<float>() + 4 * at, size), row, 0, image};
    }
    return end;
  }

  GenerateProposals op_;
  Shape shape_;
  Buffer scores_, deltas_, anchors_, sizes_, room_;
  std::array<DynamicTensor*, 3> outputs_{};
};

class Detection {
 public:
  Detection(const BatchedDetection& op, const BoundNode& node, PlanBuilder& builder)
      : op_(op),
        images_(node.Input(0).shape[0]),
        anchor_count_(node.Input(0).shape[1]),
        classes_(node.Input(0).shape[2]),
        code_size_(node.Input(1).shape[2]),
        rows_(node.Output().shape[1]),
        scores_(builder.Read(node.Input(0))),
        codes_(builder.Read(node.Input(1))),
        anchors_(builder.Read(node.Input(2))),
        room_(builder.Scratch(anchor_count_ * classes_ * sizeof(Candidate))) {
    for (int i = 0; i < node.output_count(); ++i) outputs_[i] = builder.Write(node.Output(i));
  }

  void operator()(StepContext& context) const {
    for (const Buffer& output : outputs_) std::fill_n(output.data(), output.bytes(), std::byte{0});
    for (int64_t image = 0; image < images_; ++image) {
      const auto kept = op_.regular_nms ? ByClass(image, context) : ByAnchor(image, context);
      int64_t at = image * rows_;
      for (const Candidate& one : kept) {
        outputs_[0].data<float>()[at] = one.score;
        outputs_[1].data<Box>()[at] = {one.box.y1, one.box.x1, one.box.y2, one.box.x2};
        outputs_[2].data<int32_t>()[at++] = one.label - (op_.background_in_labels ? 0 : 1);
      }
      outputs_[3].data<int32_t>()[image] = static_cast<int32_t>(kept.size());
    }
  }

 private:
  const float* ScoresOf(int64_t image, int32_t row) const {
    return scores_.data<float>() + (image * anchor_count_ + row) * classes_;
  }

  Corners Decode(int64_t image, int32_t row) const {
    const float* code = codes_.data<float>() + (image * anchor_count_ + row) * code_size_;
    const float* anchor = anchors_.data<float>() + int64_t{4} * row;
    const std::vector<float>& scales = op_.scales;
    return Around(
        anchor[1] + anchor[3] * code[1] / scales[1], anchor[0] + anchor[2] * code[0] / scales[0],
        anchor[3] * std::exp(code[3] / scales[3]), anchor[2] * std::exp(code[2] / scales[2]));
  }

  std::span<const Candidate> ByClass(int64_t image, StepContext& context) const {
    auto* const begin = room_.data<Candidate>();
    Candidate* end = begin;
    for (int32_t label = 1; label < classes_; ++label) {
      Candidate* const first = end;
      for (int32_t row = 0; row < anchor_count_; ++row) {
        const float score = ScoresOf(image, row)[label];
        if (score > op_.score_threshold) *end++ = {score, Decode(image, row), row, label};
      }
      end = SuppressOutright(first, end, op_.max_per_class, op_.iou_threshold, context);
    }
    return {begin, KeepBest(begin, end, op_.max_detections)};
  }

  // The anchors take the room of the background class, and their classes follow.
  std::span<const Candidate> ByAnchor(int64_t image, StepContext& context) const {
    auto* const anchors = room_.data<Candidate>();
    Candidate* begin = anchors;
    for (int32_t row = 0; row < anchor_count_; ++row) {
      const float* scores = ScoresOf(image, row);
      const float best = *std::max_element(scores + 1, scores + classes_);
      if (best > op_.score_threshold) *begin++ = {best, Decode(image, row), row};
    }
    begin = SuppressOutright(anchors, begin, op_.max_detections, op_.iou_threshold, context);
    Candidate* end = begin;
    for (const Candidate& anchor : std::span(anchors, begin)) {
      Candidate* const first = end;
      for (int32_t label = 1; label < classes_; ++label) {
        const float score = ScoresOf(image, anchor.row)[label];
        if (!std::isnan(score)) *end++ = {score, anchor.box, anchor.row, label};
      }
      end = KeepBest(first, end, op_.max_classes_per_detection);
    }
    return {begin, end};
  }

  BatchedDetection op_;
  int64_t images_, anchor_count_, classes_, code_size_, rows_;
  Buffer scores_, codes_, anchors_, room_;
  std::array<Buffer, 4> outputs_;
};

void BuildBoxTransform(const BoundNode& node, PlanBuilder& builder) {
  const int64_t count = node.Input(1).shape[0];
  const int64_t classes = node.Input(1).shape[1] / 4;
  const int64_t images = node.Input(3).shape[0];
  const Buffer boxes = builder.Read(node.Input(0));
  const Buffer deltas = builder.Read(node.Input(1));
  const Buffer owners = builder.Read(node.Input(2));
  const Buffer sizes = builder.Read(node.Input(3));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    for (int64_t i = 0; i < count; ++i) {
      const Corners& box = boxes.data<Corners>()[i].Checked();
      const auto size = sizes.data<ImageSize>()[CheckedImage(owners.data<int32_t>()[i], images)];
      for (int64_t at = i * classes; at < (i + 1) * classes; ++at) {
        output.data<Corners>()[at] = Moved(box, deltas.data<float>() + 4 * at, size);
      }
    }
  });
}

void BuildBoxWithNmsLimit(const BoxWithNmsLimit& op, const BoundNode& node, PlanBuilder& builder) {
  builder.AddStep(node, LimitedNms(op, node, builder));
}

void BuildGenerateProposals(const GenerateProposals& op, const BoundNode& node,
                            PlanBuilder& builder) {
  builder.AddStep(node, Proposals(op, node, builder));
}

void BuildBatchedDetection(const BatchedDetection& op, const BoundNode& node,
                           PlanBuilder& builder) {
  builder.AddStep(node, Detection(op, node, builder));
}

}  // namespace

void RegisterBoxesKernels(KernelRegistry& registry) {
  registry.Add<BoxTransform, BuildBoxTransform>(DataType::kFloat32);
  registry.Add<BoxWithNmsLimit, BuildBoxWithNmsLimit>(DataType::kFloat32);
  registry.Add<GenerateProposals, BuildGenerateProposals>(DataType::kFloat32);
  registry.Add<BatchedDetection, BuildBatchedDetection>(DataType::kFloat32);
}

}  // namespace circlet::ref
