#include "ops/nnapi/regions.h"

#include <cmath>

#include "base/checked.h"

namespace circlet {
namespace {

constexpr DataType kFloat = DataType::kFloat32;
constexpr DataType kInt = DataType::kInt32;

void RequireInput(const BoundNode& node, int index, DataType type, const Shape& shape) {
  const Operand& input = node.Input(index, type);
  Require(input.shape == shape, "input {} is {}; expected shape {}", index, input, shape);
}

void RequireOperands(const BoundNode& node, int inputs, std::initializer_list<DataType> outputs) {
  node.RequireCounts(inputs, inputs, static_cast<int>(outputs.size()));
  int index = 0;
  for (const DataType type : outputs) node.Output(index++, type);
}

void RequirePositive(float value, std::string_view name) {
  Require(std::isfinite(value) && value > 0, "{} is {}; expected a positive number", name, value);
}

}  // namespace

void RoiGrid::Fields(FieldList& field) {
  field("height", height);
  field("width", width);
  field("stride_h", stride_h);
  field("stride_w", stride_w);
}

Shapes RoiGrid::Infer(const BoundNode& node) const {
  RequireOperands(node, 3, {kFloat});
  const Operand& images = node.Input(0, kFloat, 4);
  const int64_t count = node.InputOfRank(1, 2).shape[0];
  RequireInput(node, 1, kFloat, {count, 4});
  RequireInput(node, 2, kInt, {count});
  Require(images.shape[1] > 0 && images.shape[2] > 0, "images {} have no pixels", images);
  Require(height > 0 && width > 0, "the output size {} x {} is not positive", height, width);
  RequirePositive(stride_h, "stride_h");
  RequirePositive(stride_w, "stride_w");
  return Shape{count, height, width, images.shape[3]};
}

void RoiAlign::Fields(FieldList& field) {
  RoiGrid::Fields(field);
  field("samples_h", samples_h);
  field("samples_w", samples_w);
}

Shapes RoiAlign::Infer(const BoundNode& node) const {
  Require(samples_h >= 0 && samples_w >= 0, "cannot take {} x {} samples", samples_h, samples_w);
  return RoiGrid::Infer(node);
}

Shapes HeatmapMaxKeypoint::Infer(const BoundNode& node) const {
  RequireOperands(node, 2, {kFloat, kFloat});
  const auto [count, height, width, points] = node.Input(0, kFloat, 4).Dims<4>();
  Require(height == width && height >= 2, "the maps are {} x {}; expected squares of 2 or more",
          height, width);
  RequireInput(node, 1, kFloat, {count, 4});
  return std::vector<Shape>{{count, points}, {count, points, 2}};
}

Shapes BoxTransform::Infer(const BoundNode& node) const {
  RequireOperands(node, 4, {kFloat});
  const Operand& deltas = node.Input(1, kFloat, 2);
  Require(deltas.shape[1] % 4 == 0, "deltas {} do not divide into fours", deltas);
  RequireInput(node, 0, kFloat, {deltas.shape[0], 4});
  RequireInput(node, 2, kInt, {deltas.shape[0]});
  RequireInput(node, 3, kFloat, {node.InputOfRank(3, 2).shape[0], 2});
  return deltas.shape;
}

void BoxWithNmsLimit::Fields(FieldList& field) {
  field("score_threshold", score_threshold);
  field("max_boxes", max_boxes);
  field("kernel", kernel);
  field("iou_threshold", iou_threshold);
  field("sigma", sigma);
  field("nms_score_threshold", nms_score_threshold);
}

Shapes BoxWithNmsLimit::Infer(const BoundNode& node) const {
  RequireOperands(node, 3, {kFloat, kFloat, kInt, kInt});
  const auto [count, classes] = node.Input(0, kFloat, 2).Dims<2>();
  RequireInput(node, 1, kFloat, {count, 4 * classes});
  RequireInput(node, 2, kInt, {count});
  if (kernel == Kernel::kGaussian) RequirePositive(sigma, "sigma");
  return Shapes::AtRunTime();
}

void GenerateProposals::Fields(FieldList& field) {
  field("stride_h", stride_h);
  field("stride_w", stride_w);
  field("max_candidates", max_candidates);
  field("max_boxes", max_boxes);
  field("iou_threshold", iou_threshold);
  field("min_size", min_size);
}

Shapes GenerateProposals::Infer(const BoundNode& node) const {
  RequireOperands(node, 4, {kFloat, kFloat, kInt});
  const auto [images, height, width, anchors] = node.Input(0, kFloat, 4).Dims<4>();
  RequireInput(node, 1, kFloat, {images, height, width, 4 * anchors});
  RequireInput(node, 2, kFloat, {anchors, 4});
  RequireInput(node, 3, kFloat, {images, 2});
  return Shapes::AtRunTime();
}

void BatchedDetection::Fields(FieldList& field) {
  field("scales", scales);
  field("regular_nms", regular_nms);
  field("max_detections", max_detections);
  field("max_classes_per_detection", max_classes_per_detection);
  field("max_per_class", max_per_class);
  field("score_threshold", score_threshold);
  field("iou_threshold", iou_threshold);
  field("background_in_labels", background_in_labels);
}

Shapes BatchedDetection::Infer(const BoundNode& node) const {
  RequireOperands(node, 3, {kFloat, kFloat, kInt, kInt});
  const auto [images, anchors, classes] = node.Input(0, kFloat, 3).Dims<3>();
  Require(classes > 1, "the scores have no class but the background");
  RequireInput(node, 1, kFloat,
               {images, anchors, std::max<int64_t>(node.Input(1).shape.back(), 4)});
  RequireInput(node, 2, kFloat, {anchors, 4});
  Require(scales.size() == 4, "there are {} scales; expected 4", scales.size());
  for (const float scale : scales) RequirePositive(scale, "a scale");
  const int32_t inner_limit = regular_nms ? max_per_class : max_classes_per_detection;
  Require(max_detections > 0 && inner_limit > 0, "the limits {} and {} are not both positive",
          max_detections, inner_limit);
  const int64_t rows = int64_t{max_detections} * (regular_nms ? 1 : max_classes_per_detection);
  return std::vector<Shape>{{images, rows}, {images, rows, 4}, {images, rows}, Shape{images}};
}

}  // namespace circlet
