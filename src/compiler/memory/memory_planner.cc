#include "compiler/memory/memory_planner.h"

#include <algorithm>
#include <map>

#include "base/checked.h"
#include "compiler/memory/offsets.h"

namespace circlet {
namespace {

constexpr int kNone = -1;

struct Readers {
  int count = 0;         // Reads in all.
  int in_last_step = 0;  // Reads by the buffer's last step.
};

std::vector<Readers> FindLives(Plan& plan) {
  std::vector<Readers> readers(plan.buffers.size());
  for (int step = 0; step < std::ssize(plan.steps); ++step) {
    const auto touch = [&](int index) {
      PlanBuffer& buffer = plan.buffers[index];
      if (buffer.first_step == kNone) buffer.first_step = step;
      if (std::exchange(buffer.last_step, step) != step) readers[index].in_last_step = 0;
    };
    for (const int index : plan.steps[step].writes) touch(index);
    for (const int index : plan.steps[step].reads) {
      touch(index);
      ++readers[index].count;
      ++readers[index].in_last_step;
    }
  }
  return readers;
}

// One way to lay out a plan's buffers: some are merged into others, and the rest get offsets.
class Arrangement {
 public:
  explicit Arrangement(const Plan& plan) : plan_(plan), places_(plan.buffers.size()) {
    for (size_t i = 0; i < places_.size(); ++i) places_[i].first = plan.buffers[i].first_step;
  }

  void TryMerge(const Overlap& overlap, const Readers& readers) {
    const PlanBuffer& whole = plan_.buffers[overlap.whole];
    const PlanBuffer& part = plan_.buffers[overlap.part];
    Place& outer = places_[overlap.whole];
    Place& inner = places_[overlap.part];
    // Under the parallel executor, a reader that comes earlier in the plan may run later.
    const int other_reads = (plan_.stretch_ends.empty() ? readers.in_last_step : readers.count) - 1;
    if (whole.storage != Storage::kPlanned || part.storage != Storage::kPlanned ||
        part.last_step != overlap.step || other_reads != 0 || inner.parent != kNone ||
        whole.first_step != overlap.step || overlap.whole == overlap.part) {
      return;
    }
    // Private memory is promised an alignment that a piece of a concatenation may lack.
    if (whole.tensor == kAbsent ? part.tensor != kAbsent : part.tensor == kAbsent) return;
    if (!overlap.joined && (whole.bytes != part.bytes || outer.first != overlap.step)) return;
    inner.parent = overlap.whole;
    inner.offset = overlap.offset;
    outer.first = std::min(outer.first, inner.first);
    merged_.push_back(overlap.part);
  }

  void AssignArenas(FunctionRef<size_t(int space)> alignment) {
    std::map<int, std::vector<int>> by_space;
    for (int i = 0; i < std::ssize(places_); ++i) {
      const PlanBuffer& buffer = plan_.buffers[i];
      if (buffer.storage == Storage::kPlanned && buffer.first_step != kNone &&
          places_[i].parent == kNone) {
        by_space[buffer.space].push_back(i);
      }
    }
    for (const auto& [space, indices] : by_space) {
      std::vector<Block> blocks;
      for (const int i : indices) blocks.push_back(BlockOf(i, alignment(space)));
      arenas_.push_back({space, AssignOffsets(blocks), MostAlive(blocks)});
      for (size_t i = 0; i < blocks.size(); ++i) places_[indices[i]].offset = blocks[i].offset;
    }
    // A buffer is merged only after all that lie inside it.
    for (auto i = merged_.rbegin(); i != merged_.rend(); ++i) {
      places_[*i].offset += places_[places_[*i].parent].offset;
    }
  }

  size_t total_bytes() const {
    size_t total = 0;
    for (const Arena& arena : arenas_) total += arena.bytes;
    return total;
  }

  void WriteTo(Plan& plan) const {
    plan.arenas = arenas_;
    for (size_t i = 0; i < places_.size(); ++i) {
      plan.buffers[i].offset = places_[i].offset;
      plan.buffers[i].shares_with = places_[i].parent;
    }
  }

 private:
  struct Place {
    int first = kNone;  // Of it or anything inside it.
    int parent = kNone;
    size_t offset = 0;
  };

  int StretchOf(int step) const {
    const std::vector<int>& ends = plan_.stretch_ends;
    return ends.empty()
               ? step
               : static_cast<int>(std::upper_bound(ends.begin(), ends.end(), step) - ends.begin());
  }

  Block BlockOf(int index, size_t alignment) const {
    // Far above any memory limit, and low enough that sums of these cannot overflow.
    constexpr size_t kMostBytes = size_t{1} << 40;
    const PlanBuffer& buffer = plan_.buffers[index];
    if (buffer.bytes > kMostBytes) {
      Fail(ErrorCode::kOutOfMemory, "a step needs {} bytes of working memory", buffer.bytes);
    }
    return {RoundUp(buffer.bytes, alignment), StretchOf(places_[index].first),
            StretchOf(buffer.last_step)};
  }

  const Plan& plan_;
  std::vector<Place> places_;
  std::vector<int> merged_;
  std::vector<Arena> arenas_;
};

}  // namespace

void PlanMemory(Plan& plan, std::span<const Overlap> overlaps,
                FunctionRef<size_t(int space)> alignment) {
  const std::vector<Readers> readers = FindLives(plan);
  const auto arrange = [&](bool join) {
    Arrangement arrangement(plan);
    for (const Overlap& overlap : overlaps) {
      if (join || !overlap.joined) arrangement.TryMerge(overlap, readers[overlap.part]);
    }
    arrangement.AssignArenas(alignment);
    return arrangement;
  };
  const Arrangement joined = arrange(true);
  joined.WriteTo(plan);
  if (std::none_of(overlaps.begin(), overlaps.end(), [](const Overlap& o) { return o.joined; }))
    return;
  // Joining saves a copy, but holds all of a concatenation from its first piece on.
  const Arrangement apart = arrange(false);
  if (apart.total_bytes() < joined.total_bytes()) apart.WriteTo(plan);
}

}  // namespace circlet
