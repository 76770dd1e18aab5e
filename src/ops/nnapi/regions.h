#pragma once

// NNAPI's operators on boxes, in float32. No file format stores them. Unless said otherwise, a box
// is (x1, y1, x2, y2), a delta is (x, y, log width, log height) in units of its box, an image's
// size is (height, width), and class 0 is the background.

#include <cstdint>
#include <string_view>
#include <vector>

#include "graph/bound_node.h"

namespace circlet {

// Cuts each box into height x width bins. Inputs: images [N,H,W,C], boxes [n,4], each box's image
// [n]. Output [n,height,width,C].
struct RoiGrid {
  int32_t height = 0;
  int32_t width = 0;
  float stride_h = 0;  // Units of a box for each pixel.
  float stride_w = 0;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Averages bilinear samples of each bin.
struct RoiAlign : RoiGrid {
  static constexpr std::string_view kName = "ROI_ALIGN";
  int32_t samples_h = 0;  // 0 for about one a pixel.
  int32_t samples_w = 0;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Takes the largest pixel of each bin.
struct RoiPooling : RoiGrid {
  static constexpr std::string_view kName = "ROI_POOLING";
};

// Finds each heat map's peak between its pixels. Inputs: maps [n,S,S,K], the boxes [n,4] that they
// cover. Outputs: scores [n,K], points [n,K,2] as (x, y).
struct HeatmapMaxKeypoint {
  static constexpr std::string_view kName = "HEATMAP_MAX_KEYPOINT";
  Shapes Infer(const BoundNode& node) const;
};

// Moves boxes, and clips them to their images. Inputs: boxes [n,4], deltas [n,4*classes], each
// box's image [n], the images' sizes [N,2]. Output [n,4*classes].
struct BoxTransform {
  static constexpr std::string_view kName = "AXIS_ALIGNED_BBOX_TRANSFORM";
  Shapes Infer(const BoundNode& node) const;
};

// Suppression within each image and class. Inputs: scores [n,classes], boxes [n,4*classes], each
// row's image [n]. Outputs, for the m boxes kept: scores [m], boxes [m,4], classes [m], images [m].
struct BoxWithNmsLimit {
  static constexpr std::string_view kName = "BOX_WITH_NMS_LIMIT";
  enum class Kernel { kHard, kLinear, kGaussian, kLast = kGaussian };  // How overlap lowers scores.
  float score_threshold = 0;
  int32_t max_boxes = 0;  // For each image. Negative for no limit.
  Kernel kernel = Kernel::kHard;
  float iou_threshold = 0;
  float sigma = 0;
  float nms_score_threshold = 0;  // For the lowered scores.

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// The region proposals of Faster R-CNN. Inputs: scores [N,H,W,A], deltas [N,H,W,4*A], anchors
// [A,4], the images' sizes [N,2]. Outputs, for the m boxes kept: scores [m], boxes [m,4], images
// [m].
struct GenerateProposals {
  static constexpr std::string_view kName = "GENERATE_PROPOSALS";
  float stride_h = 0;
  float stride_w = 0;
  int32_t max_candidates = 0;  // For each image, before and after suppression. 0 for no limit.
  int32_t max_boxes = 0;
  float iou_threshold = 0;
  float min_size = 0;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Like DetectionPostProcess, for N images and with other rules for ties. Inputs: scores
// [N,A,classes], box codes [N,A,4 or more], anchors [A,4]. Outputs, zero past each image's count:
// scores [N,m], corners [N,m,4] as (y1, x1, y2, x2), classes [N,m], counts [N].
struct BatchedDetection {
  static constexpr std::string_view kName = "DETECTION_POSTPROCESSING";
  std::vector<float> scales;  // Of a code's y, x, height and width.
  bool regular_nms = false;   // Suppresses within each class, not by each anchor's best score.
  int32_t max_detections = 0;
  int32_t max_classes_per_detection = 0;
  int32_t max_per_class = 0;
  float score_threshold = 0;
  float iou_threshold = 0;
  bool background_in_labels = false;  // Otherwise the first real class is 0.

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
