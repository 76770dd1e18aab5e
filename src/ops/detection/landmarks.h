#pragma once

// MediaPipe's operators, in their version 2, that crop a feature map around some landmarks and take
// what is found there back to the picture. A transform is a matrix [N, 4, 4] that maps (x, y, 0, 1)
// in the crop to the picture; only its first two rows are read.

#include <vector>

#include "graph/bound_node.h"

namespace circlet {

inline void RequireTransforms(const BoundNode& node) {
  node.RequireCounts(2, 2);
  const Operand& matrices = node.Input(1, DataType::kFloat32);
  Require(matrices.elements() == 16 * node.Input(0).shape[0],
          "{} is not a 4x4 matrix for each of {}", matrices, node.Input(0));
  node.Output(0, DataType::kFloat32);
}

// From landmarks [N, count, 3], the transform of a crop that is turned so that the line between two
// of them has the target angle, and that holds a subset of them with a margin.
struct LandmarksToTransformMatrix {
  static constexpr std::string_view kName = "Landmarks2TransformMatrix";
  static constexpr OpTraits kTraits = {.custom = true};
  std::vector<int64_t> subset;
  int64_t left = 0;
  int64_t right = 0;
  float target_radians = 0;
  int32_t height = 0;  // Of the crop, in its own pixels.
  int32_t width = 0;
  float scale_x = 0;  // Of the crop, to the subset's bounding box.
  float scale_y = 0;

  void Fields(FieldList& field) {
    field("subset_idxs", subset);
    field("left_rotation_idx", left);
    field("right_rotation_idx", right);
    field("target_rotation_radians", target_radians);
    field("output_height", height);
    field("output_width", width);
    field("scale_x", scale_x);
    field("scale_y", scale_y);
  }

  Shapes Infer(const BoundNode& node) const {
    node.RequireCounts(1, 1);
    RequireSupported(!subset.empty() && height > 0 && width > 0 && scale_x > 0 && scale_y > 0,
                     "it lacks the subset, size or scales that version 2 has");
    const Operand& landmarks = node.Input(0, DataType::kFloat32, 3);
    Require(landmarks.shape[2] == 3, "the landmarks are {}; expected 3 coordinates", landmarks);
    for (const std::vector<int64_t>& indices : {subset, {left, right}}) {
      for (const int64_t index : indices) {
        Require(index >= 0 && index < landmarks.shape[1], "{} has no landmark {}", landmarks,
                index);
      }
    }
    node.Output(0, DataType::kFloat32);
    return Shape{landmarks.shape[0], 4, 4};
  }
};

// Samples an image [N, H, W, C] at the transformed centre of each output pixel. It is 0 outside.
struct TransformTensorBilinear {
  static constexpr std::string_view kName = "TransformTensorBilinear";
  static constexpr OpTraits kTraits = {.custom = true};
  int32_t height = 0;
  int32_t width = 0;

  void Fields(FieldList& field) {
    field("output_height", height);
    field("output_width", width);
  }

  Shapes Infer(const BoundNode& node) const {
    const Operand& image = node.Input(0, DataType::kFloat32, 4);
    RequireTransforms(node);
    RequireSupported(height > 0 && width > 0, "it lacks the output size that version 2 has");
    return Shape{image.shape[0], height, width, image.shape[3]};
  }
};

// Transforms x and y of landmarks [N, count, 2 or 3].
struct TransformLandmarks {
  static constexpr std::string_view kName = "TransformLandmarks";
  static constexpr OpTraits kTraits = {.custom = true};

  Shapes Infer(const BoundNode& node) const {
    const Operand& landmarks = node.Input(0, DataType::kFloat32, 3);
    RequireTransforms(node);
    Require(landmarks.shape[2] == 2 || landmarks.shape[2] == 3,
            "the landmarks are {}; expected 2 or 3 coordinates", landmarks);
    return landmarks.shape;
  }
};

}  // namespace circlet
