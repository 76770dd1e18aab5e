// A node of the convolution family, together with the neighbours that are fused into it.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/layers/stage.h"
#include "graph/bound_node.h"
#include "ops/nn/window.h"

namespace circlet::cpu::f32 {

struct Layer {
  // Matrix products are kConv, over an image that is one pixel wide.
  enum Kind { kConv, kDepthwise, kTransposeConv, kMaxPool, kAveragePool, kResize, kMean, kMap };

  // An average pool or a resize that has a filter applies that first, to each pixel.
  Kind kind = kMap;
  const BoundNode* head = nullptr;
  std::vector<const BoundNode*> nodes = {};
  Index batch = 1;
  Geometry geometry = {};
  Tail tail = {};

  const Operand* input = nullptr;
  const Operand* output = nullptr;
  const Operand* filter = nullptr;  // This and the next three are optional.
  const Operand* bias = nullptr;
  const Operand* addend = nullptr;
  const Operand* scale = nullptr;  // kMap: for each channel, and perhaps for each image.

  // If not negative, the layer writes only the channels of `output` from this one on.
  Index first_channel = -1;
  Index groups = 1;
  bool input_major = false;  // The filter is [input][output].
  bool pad_counts = false;   // Pooling: the padding is zeros.
  // One for each channel: the activation's slopes, or else a constant scale.
  std::vector<float> constants = {};
  bool scales_by_constants = false;
  // Set by SkipUnreadPixels: from the addend to those of its pixels that are still needed.
  std::optional<Geometry> addend_sampling = {};

  bool has_constant_weights() const { return filter->constant() && (!bias || bias->constant()); }
};

Slide SlideOf(const WindowAxis& axis);
// Kernels work on a padded copy, or on every phase of a stride, so both must stay in proportion.
bool InProportion(const WindowAxis& axis, bool transposed = false);

Extent ExtentOf(const Operand& image);  // Of rank 4.

// The layer of this node alone, if it is one of the family and in float32 throughout.
std::optional<Layer> DescribeLayer(const BoundNode& node);

// Where all readers of a layer's output skip pixels, as at the start of each stage of a ResNet,
// moves their stride into that layer, so that those pixels are never computed.
void SkipUnreadPixels(std::vector<Layer>& layers);

}  // namespace circlet::cpu::f32
