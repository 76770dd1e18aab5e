#include "ops/detection/detection.h"

#include <cmath>

#include "ops/fixed_point.h"

namespace circlet {
namespace {

const Operand& RealInput(const BoundNode& node, int index, int rank, std::string_view role) {
  const Operand& input = node.Input(index, DetectionPostProcess::kTypes, rank);
  if (input.dtype != DataType::kFloat32) RequirePerTensor(input, role);
  return input;
}

void CheckOptions(const DetectionPostProcess& op) {
  Require(op.max_detections >= 0, "max_detections is {}", op.max_detections);
  Require(op.num_classes > 0 && op.max_classes_per_detection > 0,
          "num_classes is {} and max_classes_per_detection {}; expected at least 1", op.num_classes,
          op.max_classes_per_detection);
  Require(!op.use_regular_nms || op.detections_per_class > 0,
          "detections_per_class is {}; expected at least 1", op.detections_per_class);
  Require(op.nms_iou_threshold > 0 && op.nms_iou_threshold <= 1,
          "nms_iou_threshold is {}; expected a number in (0, 1]", op.nms_iou_threshold);
  for (const float scale : {op.y_scale, op.x_scale, op.h_scale, op.w_scale}) {
    Require(std::isfinite(scale) && scale != 0, "box codes cannot have scale {}", scale);
  }
}

Shapes InferSuppression(const BoundNode& node, int inputs, int outputs) {
  node.RequireCounts(inputs, inputs, outputs);
  const Operand& boxes = node.Input(0, DataType::kFloat32, 2);
  const Operand& scores = node.Input(1, DataType::kFloat32, 1);
  Require(boxes.shape[0] == scores.elements() && boxes.shape[1] == 4,
          "the boxes are {}; expected 4 coordinates for each of {} scores", boxes,
          scores.elements());
  for (int i = 3; i < inputs; ++i) {
    const Operand& value = node.Input(i, DataType::kFloat32);
    Require(value.elements() == 1, "input {} is {}; expected one value", i, value);
  }
  node.Output(0, DataType::kInt32);
  node.Output(outputs - 1, DataType::kInt32);
  std::vector<Shape> shapes(outputs, Shape{node.Int(2)});
  shapes.back() = Shape();
  return shapes;
}

}  // namespace

void DetectionPostProcess::Fields(FieldList& field) {
  field("max_detections", max_detections);
  field("max_classes_per_detection", max_classes_per_detection);
  field("detections_per_class", detections_per_class);
  field("num_classes", num_classes);
  field("use_regular_nms", use_regular_nms);
  field("nms_score_threshold", nms_score_threshold);
  field("nms_iou_threshold", nms_iou_threshold);
  field("y_scale", y_scale);
  field("x_scale", x_scale);
  field("h_scale", h_scale);
  field("w_scale", w_scale);
}

Shapes DetectionPostProcess::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3, 4);
  CheckOptions(*this);
  for (int i = 0; i < 4; ++i) node.Output(i, DataType::kFloat32);
  const Shape& codes = RealInput(node, 0, 3, "box codes input").shape;
  const Shape& scores = RealInput(node, 1, 3, "scores input").shape;
  const Shape& anchors = RealInput(node, 2, 2, "anchors input").shape;
  const int64_t count = codes[1];
  Require(codes[0] == 1 && codes[2] >= 4, "the box codes are {}; expected [1, anchors, 4 or more]",
          codes);
  Require(anchors[0] >= count && anchors[1] == 4, "the anchors are {}; expected [{},4]", anchors,
          count);
  Require(scores[0] == 1 && scores[1] == count && scores[2] >= num_classes,
          "the scores are {}; expected [1, {}, {} or more]", scores, count, num_classes);
  const int64_t rows = int64_t{max_detections} * max_classes_per_detection;
  return std::vector<Shape>{Shape{1, rows, 4}, Shape{1, rows}, Shape{1, rows}, Shape{1}};
}

Shapes NonMaxSuppressionV4::Infer(const BoundNode& node) const {
  return InferSuppression(node, 5, 2);
}

Shapes NonMaxSuppressionV5::Infer(const BoundNode& node) const {
  node.Output(1, DataType::kFloat32);
  return InferSuppression(node, 6, 3);
}

}  // namespace circlet
