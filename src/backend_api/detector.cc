#include "backend_api/detector.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "base/work_meter.h"
#include "ops/detection/box.h"

namespace circlet {
namespace {

// The real values of a float32 or 8-bit input, in rows along its last axis.
class RealRows {
 public:
  RealRows(PlanBuilder& builder, const Operand& input)
      : buffer_(builder.Read(input)), type_(input), width_(input.shape.back()) {
    if (input.dtype == DataType::kFloat32) return;
    scale_ = input.scale();
    zero_point_ = static_cast<float>(input.zero_point());
  }

  int64_t width() const { return width_; }
  const std::byte* Column(int64_t column) const {
    return buffer_.data() + ByteSize(type_.dtype, column);
  }

  float At(int64_t row, int64_t column) const {
    const int64_t i = row * width_ + column;
    if (type_.dtype == DataType::kFloat32) return buffer_.data<float>()[i];
    return Real(static_cast<float>(type_.dtype == DataType::kInt8 ? int{buffer_.data<int8_t>()[i]}
                                                                  : buffer_.data<uint8_t>()[i]));
  }

  float Real(float stored) const { return (stored - zero_point_) * scale_; }

 private:
  Buffer buffer_;
  TensorType type_;
  int64_t width_;
  float scale_ = 1;
  float zero_point_ = 0;
};

struct Candidate {
  float score;
  int32_t anchor;

  // Worse: of equal scores, the later anchor.
  bool operator<(const Candidate& other) const {
    return score != other.score ? score < other.score : anchor > other.anchor;
  }
};

struct Detection {
  Box box;
  float score;
  int32_t anchor;
  int32_t label;
};

class Detector {
 public:
  Detector(const DetectionPostProcess& op, const BoundNode& node, RowMaxima row_maxima,
           PlanBuilder& builder)
      : op_(op),
        row_maxima_(row_maxima),
        codes_(builder, node.Input(0)),
        scores_(builder, node.Input(1)),
        anchors_(builder, node.Input(2)),
        anchor_count_(node.Input(0).shape[1]),
        background_(scores_.width() - op.num_classes),
        rows_(node.Output(1).elements()),
        maxima_(builder.Scratch(anchor_count_ * sizeof(float))),
        candidates_(builder.Scratch(anchor_count_ * sizeof(Candidate))),
        kept_(builder.Scratch(op.max_detections * sizeof(Detection))),
        best_(builder.Scratch((op.max_detections + uint64_t{1}) * sizeof(Detection))),
        labels_(builder.Scratch(op.num_classes * sizeof(int32_t))),
        out_boxes_(builder.Write(node.Output(0))),
        out_labels_(builder.Write(node.Output(1))),
        out_scores_(builder.Write(node.Output(2))),
        out_count_(builder.Write(node.Output(3))) {}

  void operator()(StepContext& /*context*/) const {
    for (int64_t row = 0; row < rows_; ++row) Emit(row, {});
    const int64_t count = op_.use_regular_nms ? ByClass() : ByBestScore();
    *out_count_.data<float>() = static_cast<float>(count);
  }

 private:
  Box Decode(int32_t anchor) const {
    const auto code = [&](int column, float scale) {
      return double{codes_.At(anchor, column)} / scale;
    };
    const double height = anchors_.At(anchor, 2);
    const double width = anchors_.At(anchor, 3);
    const auto y = static_cast<float>(code(0, op_.y_scale) * height + anchors_.At(anchor, 0));
    const auto x = static_cast<float>(code(1, op_.x_scale) * width + anchors_.At(anchor, 1));
    const auto half_height = static_cast<float>(0.5 * std::exp(code(2, op_.h_scale)) * height);
    const auto half_width = static_cast<float>(0.5 * std::exp(code(3, op_.w_scale)) * width);
    return {y - half_height, x - half_width, y + half_height, x + half_width};
  }

  // Scores each anchor by the best of the classes [label, label + labels). In descending order,
  // keeps up to `most` boxes that do not overlap one kept before.
  std::span<const Detection> Suppress(int32_t label, int32_t labels, int32_t most) const {
    Candidate* const heap = candidates_.data<Candidate>();
    Candidate* end = heap;
    // Scales are positive, so only the largest stored value needs converting.
    float* const maxima = maxima_.data<float>();
    row_maxima_(scores_.Column(background_ + label), anchor_count_, scores_.width(), labels,
                maxima);
    for (int32_t anchor = 0; anchor < anchor_count_; ++anchor) {
      const float score = scores_.Real(maxima[anchor]);
      if (score >= op_.nms_score_threshold) *end++ = {score, anchor};
    }
    std::make_heap(heap, end);
    Detection* const kept = kept_.data<Detection>();
    int32_t count = 0;
    while (count < most && end != heap) {
      std::pop_heap(heap, end);
      const Candidate best = *--end;
      const Box box = Decode(best.anchor);
      const auto hides = [&](const Detection& other) {
        return Overlap(other.box, box) > op_.nms_iou_threshold;
      };
      CountWork(count);
      if (std::any_of(kept, kept + count, hides)) continue;
      kept[count++] = {box, best.score, best.anchor, label};
    }
    return {kept, kept + count};
  }

  int64_t ByBestScore() const {
    const auto kept = Suppress(0, op_.num_classes, op_.max_detections);
    const int32_t shown = std::min(op_.max_classes_per_detection, op_.num_classes);
    auto* labels = labels_.data<int32_t>();
    for (int64_t i = 0; i < std::ssize(kept); ++i) {
      const auto score = [&](int32_t label) {
        return scores_.At(kept[i].anchor, background_ + label);
      };
      std::iota(labels, labels + op_.num_classes, 0);
      std::partial_sort(labels, labels + shown, labels + op_.num_classes,
                        [&](int32_t a, int32_t b) { return score(a) > score(b); });
      for (int32_t j = 0; j < shown; ++j) {
        Emit(i * op_.max_classes_per_detection + j,
             {kept[i].box, score(labels[j]), kept[i].anchor, labels[j]});
      }
    }
    return std::ssize(kept);
  }

  int64_t ByClass() const {
    const int32_t per_class = std::min(op_.detections_per_class, op_.max_detections);
    auto* best = best_.data<Detection>();  // In descending order, with room for one too many.
    int64_t count = 0;
    for (int32_t label = 0; label < op_.num_classes; ++label) {
      for (const Detection& detection : Suppress(label, 1, per_class)) {
        CountWork(count);
        int64_t at = count;
        for (; at > 0 && best[at - 1].score < detection.score; --at) best[at] = best[at - 1];
        best[at] = detection;
        count = std::min<int64_t>(count + 1, op_.max_detections);
      }
    }
    for (int64_t row = 0; row < count; ++row) Emit(row, best[row]);
    return count;
  }

  void Emit(int64_t row, const Detection& detection) const {
    out_boxes_.data<Box>()[row] = detection.box;
    out_labels_.data<float>()[row] = static_cast<float>(detection.label);
    out_scores_.data<float>()[row] = detection.score;
  }

  DetectionPostProcess op_;
  RowMaxima row_maxima_;
  RealRows codes_, scores_, anchors_;
  int64_t anchor_count_;
  int64_t background_;  // Columns of scores before the first class.
  int64_t rows_;        // Of the outputs.
  Buffer maxima_, candidates_, kept_, best_, labels_;
  Buffer out_boxes_, out_labels_, out_scores_, out_count_;
};

}  // namespace

void AddDetectorStep(const DetectionPostProcess& op, const BoundNode& node, RowMaxima row_maxima,
                     PlanBuilder& builder) {
  builder.AddStep(node, Detector(op, node, row_maxima, builder));
}

}  // namespace circlet
