// A node of the convolution family, together with the neighbours that are fused into it.
#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/f32/stage.h"
#include "graph/bound_node.h"

namespace circlet::cpu::f32 {

struct Layer {
  // Matrix products are kConv, over an image that is one pixel wide.
  enum Kind { kConv, kDepthwise, kTransposeConv, kMaxPool, kAveragePool, kMean, kMap };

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
};

Extent ExtentOf(const Operand& image);  // Of rank 4.

// The layer of this node alone, if it is one of the family and in float32 throughout.
std::optional<Layer> DescribeLayer(const BoundNode& node);

}  // namespace circlet::cpu::f32
