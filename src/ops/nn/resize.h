#pragma once

#include "graph/bound_node.h"

namespace circlet {

// Input [N,H,W,C] and the new height and width. Quantized values are resized as they are.
struct Resize {
  bool align_corners = false;
  bool half_pixel_centers = false;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
  // Input pixels for each output pixel.
  float Scale(int64_t input_size, int64_t output_size) const;
};

// The two input pixels that an output pixel lies between, along one axis.
template <typename Fraction>
struct Neighbors {
  int64_t lower;
  int64_t upper;
  Fraction fraction;  // The weight of `upper`. Where the two are the same it may be negative.
};

struct ResizeBilinear : Resize {
  static constexpr std::string_view kName = "RESIZE_BILINEAR";
  static constexpr int kFractionBits = 10;

  Shapes Infer(const BoundNode& node) const;
  // For float32 and uint8, which are interpolated in float32.
  Neighbors<float> Locate(int64_t index, int64_t input_size, int64_t output_size) const;
  // For int8 and int16.
  Neighbors<int64_t> LocateFixed(int64_t index, int64_t input_size, int64_t output_size) const;
};

struct ResizeNearestNeighbor : Resize {
  static constexpr std::string_view kName = "RESIZE_NEAREST_NEIGHBOR";

  int64_t Locate(int64_t index, int64_t input_size, int64_t output_size) const;
};

}  // namespace circlet
