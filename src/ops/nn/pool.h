#pragma once

#include "ops/fused_activation.h"
#include "ops/nn/window.h"

namespace circlet {

// Input [N,H,W,C]. Padding takes no part in the result, and every window meets the input.
// Quantized values are pooled as they are: the compiler converts if the output has another scale.
struct Pool2D {
  Window window;
  int32_t filter_height = 0;
  int32_t filter_width = 0;
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  WindowGeometry Geometry(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Quantized averages round half away from zero.
struct AveragePool2D : Pool2D {
  static constexpr std::string_view kName = "AVERAGE_POOL_2D";
};

// NaN is skipped.
struct MaxPool2D : Pool2D {
  static constexpr std::string_view kName = "MAX_POOL_2D";
};

// The root of the mean square.
struct L2Pool2D : Pool2D {
  static constexpr std::string_view kName = "L2_POOL_2D";

  Shapes Infer(const BoundNode& node) const;
};

// MediaPipe's. The second output has, as a float, the place of each maximum in its window.
struct MaxPoolWithArgmax2D : Pool2D {
  static constexpr std::string_view kName = "MaxPoolingWithArgmax2D";
  static constexpr OpTraits kTraits = {.custom = true};

  Shapes Infer(const BoundNode& node) const;
};

// MediaPipe's inverse of that: puts each value at its place in its window, among zeros.
struct MaxUnpool2D : Pool2D {
  static constexpr std::string_view kName = "MaxUnpooling2D";
  static constexpr OpTraits kTraits = {.custom = true};

  WindowGeometry Geometry(const BoundNode& node) const;  // Transposed.
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
