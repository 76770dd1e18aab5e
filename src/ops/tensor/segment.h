#pragma once

// Operators that combine the rows of input 0 which input 1 gives the same segment id.

#include "graph/bound_node.h"
#include "ops/tensor/combiner.h"

namespace circlet {

inline constexpr TypeSet kSegmentTypes = {DataType::kFloat32, kIndexTypes};

// The ids ascend, so the last one tells how many segments there are. Unless they are constant, the
// output is sized at run time.
struct SegmentSum {
  static constexpr std::string_view kName = "SEGMENT_SUM";

  Shapes Infer(const BoundNode& node) const;
};

// Input 2 is the number of segments. A row with a negative id is dropped, and a segment with no
// rows holds 0, 1, or the type's highest or lowest finite value.
struct UnsortedSegment {
  Shapes Infer(const BoundNode& node) const;
};

struct UnsortedSegmentSum : UnsortedSegment {
  static constexpr std::string_view kName = "UNSORTED_SEGMENT_SUM";
  static constexpr Combiner kCombiner = Combiner::kAdd;
};

struct UnsortedSegmentProd : UnsortedSegment {
  static constexpr std::string_view kName = "UNSORTED_SEGMENT_PROD";
  static constexpr Combiner kCombiner = Combiner::kMultiply;
};

struct UnsortedSegmentMin : UnsortedSegment {
  static constexpr std::string_view kName = "UNSORTED_SEGMENT_MIN";
  static constexpr Combiner kCombiner = Combiner::kMinimum;
};

struct UnsortedSegmentMax : UnsortedSegment {
  static constexpr std::string_view kName = "UNSORTED_SEGMENT_MAX";
  static constexpr Combiner kCombiner = Combiner::kMaximum;
};

}  // namespace circlet
