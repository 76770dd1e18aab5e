#pragma once

#include <array>
#include <vector>

#include "graph/bound_node.h"
#include "ops/tensor/strided_copy.h"

namespace circlet {

// How many elements PAD, PADV2 or MIRROR_PAD adds along each axis. None is negative.
struct PadAmounts {
  std::array<int64_t, kMaxRank> before{};
  std::array<int64_t, kMaxRank> after{};
};

PadAmounts ResolvePadAmounts(const BoundNode& node);

// Inputs: data, amounts [rank, 2], and optionally the one value to pad with. Without that it is
// the output's zero point.
struct Pad {
  static constexpr std::string_view kName = "PAD";

  // From the input to its place in the output.
  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

struct PadV2 : Pad {
  static constexpr std::string_view kName = "PADV2";
};

// Inputs: data, amounts [rank, 2].
struct MirrorPad {
  static constexpr std::string_view kName = "MIRROR_PAD";
  // kSymmetric repeats the element at the edge, and kReflect does not.
  enum class Mode { kReflect, kSymmetric, kLast = kSymmetric };
  Mode mode = Mode::kReflect;

  void Fields(FieldList& field);
  Shapes Infer(const BoundNode& node) const;
};

// Spreads the elements apart. Inputs: data, the distance along each axis, the value in between.
struct Dilate {
  static constexpr std::string_view kName = "DILATE";

  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

// Pads around and between the elements; a negative edge crops. Inputs: data, the value to pad with.
struct StablehloPad {
  static constexpr std::string_view kName = "STABLEHLO_PAD";
  std::vector<int64_t> edge_padding_low;
  std::vector<int64_t> edge_padding_high;
  std::vector<int64_t> interior_padding;

  void Fields(FieldList& field);
  StridedCopy Copy(const BoundNode& node) const;
  Shapes Infer(const BoundNode& node) const;
};

}  // namespace circlet
