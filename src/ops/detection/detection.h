#pragma once

// Operators that keep the best of overlapping boxes.

#include "graph/bound_node.h"

namespace circlet {

// The end of an SSD detector.
// Inputs: box codes [1, anchors, 4 or more], scores [1, anchors, classes with any background
// first], anchors [anchors, 4]. Codes and anchors are (y, x, height, width).
// Outputs, in float32 and zero past the count: corners [1, n, 4], classes [1, n], scores [1, n],
// count [1], where n = max_detections * max_classes_per_detection.
struct DetectionPostProcess {
  static constexpr std::string_view kName = "TFLite_Detection_PostProcess";
  static constexpr OpTraits kTraits = {.custom = true};
  static constexpr TypeSet kTypes = {DataType::kFloat32, k8BitTypes};
  int32_t max_detections = 0;
  int32_t max_classes_per_detection = 0;
  int32_t detections_per_class = 100;
  int32_t num_classes = 0;
  bool use_regular_nms = false;  // Suppresses within each class, not by each anchor's best score.
  float nms_score_threshold = 0;
  float nms_iou_threshold = 0;
  float y_scale = 0;
  float x_scale = 0;
  float h_scale = 0;
  float w_scale = 0;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Inputs: corners [n, 4], scores [n], the most boxes to keep, IoU threshold, score threshold.
// Outputs: the indices kept, padded with zeros, and their count.
struct NonMaxSuppressionV4 {
  static constexpr std::string_view kName = "NON_MAX_SUPPRESSION_V4";

  Shapes Infer(const BoundNode& node) const;
};

// Also takes the sigma by which overlap lowers scores, and gives those scores as output 1.
struct NonMaxSuppressionV5 {
  static constexpr std::string_view kName = "NON_MAX_SUPPRESSION_V5";

  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
