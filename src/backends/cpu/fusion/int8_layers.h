// Makes the RowLayer of a node.
#pragma once

#include <memory>

#include "backends/cpu/layers/row_layer.h"
#include "backends/cpu/planning/planner.h"

namespace circlet::cpu {

struct LayerNode {
  const BoundNode* node;
  const BoundNode* pad = nullptr;  // A PAD before it, for which AbsorbsPad holds.
  // A tensor that only layers touch is stored with the sign that the dot product takes.
  bool flipped_input = false;
  bool flipped_output = false;
  Sampling input_sampling = {};
  Sampling sampling = {};  // Of its output.

  const Operand& input() const { return (pad != nullptr ? pad : node)->Input(0); }
};

// Whether the node is of a layer's operator and type, and SupportsLayer holds.
bool IsLayer(const BoundNode& node, Isa isa);
// Whether a layer multiplies, and so can take and give flipped bytes.
bool HasWeights(const BoundNode& layer);
bool AbsorbsPad(const BoundNode& layer, const BoundNode& pad);

// The pixels that a layer reads of its input: all, unless it is a strided 1x1 convolution.
Sampling PixelsRead(const LayerNode& layer);

struct BatchedLayer {
  std::unique_ptr<RowLayer> layer;
  Index batches;
};

BatchedLayer MakeLayer(const LayerNode& layer, Planner& planner);

// Convolutions, FULLY_CONNECTED, pools, and BATCH_MATMUL by a constant matrix, all of 8-bit input.
Support SupportsLayer(const BoundNode& node, Isa isa);
void BuildLayer(const BoundNode& node, Planner& planner);
// Such layers in a row, with the padding before and the element-wise operators after each.
std::optional<Group> MatchLayers(const BoundNode& node, const Planner& planner);

}  // namespace circlet::cpu
