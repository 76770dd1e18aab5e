#include "ops/tensor/slice.h"

#include <algorithm>
#include <cstdlib>

#include "base/checked.h"
#include "ops/tensor/moved.h"

namespace circlet {
namespace {

// One entry of a STRIDED_SLICE's inputs and masks.
struct Entry {
  enum class Kind { kRange, kIndex, kNewAxis, kEllipsis };
  Kind kind;
  bool has_begin;
  bool has_end;

  bool takes_axis() const { return kind == Kind::kRange || kind == Kind::kIndex; }
};

std::vector<Entry> EntriesOf(const StridedSlice& op, const BoundNode& node) {
  constexpr int kMaskBits = 32;
  const int64_t count = node.Input(1, kIndexTypes, 1).elements();
  for (const int index : {2, 3}) {
    Require(node.Input(index, kIndexTypes, 1).elements() == count,
            "input {} is {}, but begin has {} entries", index, node.Input(index), count);
  }
  Require(count <= kMaskBits, "begin has {} entries, more than the masks have bits", count);
  std::vector<Entry> entries;
  for (int i = 0; i < count; ++i) {
    const auto set = [i](int32_t mask) { return (mask >> i & 1) != 0; };
    const Entry::Kind kind = set(op.ellipsis_mask)      ? Entry::Kind::kEllipsis
                             : set(op.new_axis_mask)    ? Entry::Kind::kNewAxis
                             : set(op.shrink_axis_mask) ? Entry::Kind::kIndex
                                                        : Entry::Kind::kRange;
    entries.push_back({kind, !set(op.begin_mask), !set(op.end_mask)});
  }
  return entries;
}

// Beyond any dimension, every value means the same. Limited to that, arithmetic cannot overflow.
int64_t EntryValue(const BoundNode& node, int input, int entry) {
  const Operand& values = node.Known(input);
  return std::clamp(IntegerAt(values.data.data(), values.dtype, entry), -kMaxElements - 1,
                    kMaxElements);
}

class StridedSliceResolver {
 public:
  StridedSliceResolver(const StridedSlice& op, const BoundNode& node)
      : op_(op), node_(node), input_(node.Input(0).shape), slides_(op.BeginsAtRunTime(node)) {
    const std::vector<Entry> entries = EntriesOf(op, node);
    const auto named = std::count_if(entries.begin(), entries.end(),
                                     [](const Entry& entry) { return entry.takes_axis(); });
    Require(named <= input_.rank(), "slices {} axes of {}", named, input_);
    sliding_.region.size = input_;
    int unnamed = input_.rank() - static_cast<int>(named);
    bool seen_ellipsis = false;
    for (int i = 0; i < std::ssize(entries); ++i) {
      if (entries[i].takes_axis()) {
        SliceAxis(entries[i], i);
      } else if (entries[i].kind == Entry::Kind::kNewAxis) {
        output_.push_back(1);
      } else {
        Require(!std::exchange(seen_ellipsis, true), "has more than one ellipsis");
        KeepAxes(std::exchange(unnamed, 0));
      }
    }
    KeepAxes(unnamed);
  }

  const SlidingRegion& sliding() const { return sliding_; }
  Shape output() const { return output_; }

 private:
  void KeepAxes(int count) {
    for (int i = 0; i < count; ++i) output_.push_back(input_[axis_++]);
  }

  void SliceAxis(const Entry& entry, int index) {
    const int64_t extent = input_[axis_];
    const int64_t step = EntryValue(node_, 3, index);
    Require(step != 0, "stride {} is zero", index);
    // Where a walk in the step's direction may start and stop.
    const int64_t lowest = step > 0 ? 0 : -1;
    const int64_t highest = extent + lowest;
    const auto position = [&](int64_t given) {
      return std::clamp(given < 0 ? given + extent : given, lowest, highest);
    };
    const bool slides = slides_ && entry.has_begin;
    int64_t begin = step > 0 ? lowest : highest;
    if (entry.has_begin) begin = slides ? 0 : position(EntryValue(node_, 1, index));

    int64_t size = 1;
    if (entry.kind == Entry::Kind::kIndex) {
      Require(begin >= 0 && begin < extent, "the index is out of range for axis {} of {}", axis_,
              input_);
    } else {
      int64_t end = step > 0 ? highest : lowest;
      if (entry.has_end) {
        const int64_t given = EntryValue(node_, 2, index);
        end = slides       ? given
              : op_.offset ? std::clamp(begin + given, lowest, highest)
                           : position(given);
      }
      size = CeilDiv(std::max<int64_t>(step > 0 ? end - begin : begin - end, 0), std::abs(step));
      Require((size - 1) * std::abs(step) < extent, "the slice is longer than axis {} of {}", axis_,
              input_);
      output_.push_back(size);
    }
    sliding_.region.size = sliding_.region.size.With(axis_, size);
    sliding_.region.begin[axis_] = begin;
    sliding_.region.step[axis_] = size > 1 ? step : 1;
    sliding_.entry[axis_++] = slides ? index : -1;
  }

  const StridedSlice& op_;
  const BoundNode& node_;
  const Shape& input_;
  const bool slides_;
  int axis_ = 0;  // The next of the input's.
  SlidingRegion sliding_;
  std::vector<int64_t> output_;
};

}  // namespace

bool Slice::BeginsAtRunTime(const BoundNode& node) const {
  if (node.Input(1).constant()) return false;
  const std::vector<int64_t> sizes = node.Ints(2);
  return std::count(sizes.begin(), sizes.end(), -1) == 0;
}

SlidingRegion Slice::Sliding(const BoundNode& node) const {
  const Shape& input = node.Input(0).shape;
  const Operand& begin = node.Input(1, kIndexTypes);
  Require(begin.elements() == input.rank(), "the begin input is {}; expected {} values", begin,
          input.rank());
  std::vector<int64_t> sizes = IntsOfCount(node, 2, input.rank(), "size");
  const bool slides = BeginsAtRunTime(node);
  SlidingRegion sliding;
  for (int axis = 0; axis < input.rank(); ++axis) {
    const int64_t first = slides ? 0 : EntryValue(node, 1, axis);
    const int64_t rest = input[axis] - first;
    Require(first >= 0 && rest >= 0 && sizes[axis] >= -1 && sizes[axis] <= rest,
            "{} elements from index {} do not fit axis {} of {}", sizes[axis], first, axis, input);
    if (sizes[axis] == -1) sizes[axis] = rest;
    sliding.region.begin[axis] = first;
    if (slides) sliding.entry[axis] = axis;
  }
  sliding.region.size = sizes;
  return sliding;
}

Region Slice::Resolve(const BoundNode& node) const {
  node.Known(1);
  return Sliding(node).region;
}

StridedCopy Slice::Copy(const BoundNode& node) const {
  return Extraction(node.Input(0).shape, Resolve(node));
}

Shapes Slice::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  MovedInput(node, 0, kPlainOrString);
  return SizedOutput(node, OutputShape(node));
}

void StridedSlice::Fields(FieldList& field) {
  field("begin_mask", begin_mask);
  field("end_mask", end_mask);
  field("ellipsis_mask", ellipsis_mask);
  field("new_axis_mask", new_axis_mask);
  field("shrink_axis_mask", shrink_axis_mask);
  field("offset", offset);
}

bool StridedSlice::BeginsAtRunTime(const BoundNode& node) const {
  if (node.Input(1).constant()) return false;
  const std::vector<Entry> entries = EntriesOf(*this, node);
  return std::none_of(entries.begin(), entries.end(), [&](const Entry& entry) {
    return entry.kind == Entry::Kind::kRange && entry.has_begin && !(offset && entry.has_end);
  });
}

SlidingRegion StridedSlice::Sliding(const BoundNode& node) const {
  return StridedSliceResolver(*this, node).sliding();
}

Region StridedSlice::Resolve(const BoundNode& node) const {
  node.Known(1);
  return Sliding(node).region;
}

StridedCopy StridedSlice::Copy(const BoundNode& node) const {
  return Extraction(node.Input(0).shape, Resolve(node));
}

Shape StridedSlice::OutputShape(const BoundNode& node) const {
  return StridedSliceResolver(*this, node).output();
}

Shapes StridedSlice::Infer(const BoundNode& node) const {
  node.RequireCounts(4, 4);
  MovedInput(node, 0, kPlainOrString);
  return SizedOutput(node, OutputShape(node));
}

Shapes DynamicUpdateSlice::Infer(const BoundNode& node) const {
  node.RequireCounts(3, 3);
  const Operand& input = MovedInput(node, 0);
  const Operand& update = node.Input(1, input.dtype, input.rank());
  const Operand& start = node.Input(2, kIntegerTypes, 1);
  Require(start.elements() == input.rank(), "the start input is {}; expected {} values", start,
          input.rank());
  for (int axis = 0; axis < input.rank(); ++axis) {
    Require(update.shape[axis] <= input.shape[axis], "update {} does not fit in {}", update, input);
  }
  return input.shape;
}

}  // namespace circlet
