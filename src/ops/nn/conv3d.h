#pragma once

#include "ops/nn/weights.h"
#include "ops/nn/window.h"

namespace circlet {

struct VolumeGeometry : WindowGeometry {
  WindowAxis depth;
};

// Input [N,D,H,W,C], weights [kd,kh,kw,C,O], optional bias [O]; all float32.
struct Conv3D {
  static constexpr std::string_view kName = "CONV_3D";
  Padding padding = Padding::kSame;
  int32_t stride_d = 1;
  int32_t stride_h = 1;
  int32_t stride_w = 1;
  int32_t dilation_d = 1;
  int32_t dilation_h = 1;
  int32_t dilation_w = 1;
  Activation activation = Activation::kNone;

  void Fields(FieldList& field);
  VolumeGeometry Geometry(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// The output's shape, weights [kd,kh,kw,O,C], input [N,D,H,W,C], optional bias [O].
struct Conv3DTranspose : Conv3D {
  static constexpr std::string_view kName = "CONV_3D_TRANSPOSE";
  static constexpr OpTraits kTraits = {.typed_input = 2};

  VolumeGeometry Geometry(const BoundNode& node) const;
  WeightedOperands Operands(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
