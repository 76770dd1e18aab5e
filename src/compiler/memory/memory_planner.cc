#include "compiler/memory/memory_planner.h"

#include <algorithm>
#include <climits>
#include <map>
#include <utility>
#include <vector>

#include "base/checked.h"
#include "base/memory.h"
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

// The overlaps whose input nothing needs after their step, nor beside it.
std::vector<Overlap> Feasible(const Plan& plan, std::span<const Overlap> overlaps,
                              const std::vector<Readers>& all_readers) {
  std::vector<Overlap> feasible;
  for (const Overlap& overlap : overlaps) {
    const PlanBuffer& whole = plan.buffers[overlap.whole];
    const PlanBuffer& part = plan.buffers[overlap.part];
    const Readers& readers = all_readers[overlap.part];
    // Under the parallel executor, a reader that comes earlier in the plan may run later.
    const int reads = plan.stretch_ends.empty() ? readers.in_last_step : readers.count;
    // Private memory is promised an alignment that a piece of a concatenation may lack.
    const bool both_alike = (whole.tensor == kAbsent) == (part.tensor == kAbsent);
    if (part.storage != Storage::kConstant && overlap.whole != overlap.part && both_alike &&
        part.last_step == overlap.step && whole.first_step == overlap.step &&
        (reads == 1 || overlap.kind == Overlap::Kind::kCopy) &&
        (whole.bytes == part.bytes || overlap.kind == Overlap::Kind::kPiece)) {
      feasible.push_back(overlap);
    }
  }
  return feasible;
}

// One way to lay out a plan's buffers: some are merged into others, and the rest get offsets.
class Arrangement {
 public:
  explicit Arrangement(const Plan& plan) : plan_(plan), places_(plan.buffers.size()) {
    for (size_t i = 0; i < places_.size(); ++i) places_[i].first = plan.buffers[i].first_step;
  }

  // Where in-place steps lead from an entering tensor to a result, as from a cache to its next
  // value, the buffers on the way lie in that result and share it with nothing else. The two ends
  // can then be one buffer.
  void MergeUpdateChains(std::span<const Overlap> overlaps) {
    std::vector<bool> is_result(places_.size());
    for (const Plan::Result& result : plan_.results) is_result[result.buffer] = true;
    std::vector<int> length(places_.size(), INT_MAX);  // Of the shortest chain to each buffer.
    std::vector<int> previous(places_.size(), kNone);
    for (const Overlap& overlap : overlaps) {
      if (overlap.kind == Overlap::Kind::kPiece || is_result[overlap.part]) continue;
      const PlanBuffer& part = plan_.buffers[overlap.part];
      const bool enters = part.storage == Storage::kDynamic;
      if (enters) places_[overlap.whole].overwrites.push_back(part.tensor);
      const int before = enters ? 0 : length[overlap.part];
      if (before >= length[overlap.whole] - 1) continue;
      length[overlap.whole] = before + 1;
      previous[overlap.whole] = enters ? kNone : overlap.part;
    }
    for (const Plan::Result& result : plan_.results) {
      if (length[result.buffer] == INT_MAX) continue;
      std::vector<int> chain = {result.buffer};
      while (previous[chain.back()] != kNone) chain.push_back(previous[chain.back()]);
      if (std::any_of(chain.begin(), chain.end(), [&](int i) { return places_[i].chained; }))
        continue;
      for (size_t i = chain.size() - 1; i > 0; --i) Merge(chain[i], chain[i - 1], 0);
      for (const int index : chain) places_[index].chained = true;
      places_[result.buffer].overwrites = places_[chain.back()].overwrites;
    }
  }

  void TryMerge(const Overlap& overlap) {
    const Place& outer = places_[overlap.whole];
    const bool whole_is_planned = plan_.buffers[overlap.whole].storage == Storage::kPlanned;
    if ((whole_is_planned || overlap.kind == Overlap::Kind::kCopy) && !outer.chained &&
        plan_.buffers[overlap.part].storage == Storage::kPlanned &&
        places_[overlap.part].parent == kNone &&
        (overlap.kind == Overlap::Kind::kPiece || outer.first == overlap.step)) {
      Merge(overlap.part, overlap.whole, overlap.offset);
    }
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
      arenas_.push_back(
          {space, Addressable(AssignOffsets(blocks)), Addressable(MostAlive(blocks))});
      for (size_t i = 0; i < blocks.size(); ++i) places_[indices[i]].offset = blocks[i].offset;
    }
    // A buffer is merged only after all that lie inside it.
    for (auto i = merged_.rbegin(); i != merged_.rend(); ++i) {
      Place& inner = places_[*i];
      const Place& outer = places_[inner.parent];
      inner.offset += outer.offset;
      inner.root = outer.parent == kNone ? inner.parent : outer.root;
    }
  }

  size_t total_bytes() const {
    size_t total = 0;
    for (const Arena& arena : arenas_) total += arena.bytes;
    return total;
  }

  void WriteTo(Plan& plan) const {
    plan.arenas = arenas_;
    std::vector<Plan::Result*> results(places_.size());
    for (Plan::Result& result : plan.results) {
      const Place& place = places_[result.buffer];
      results[result.buffer] = &result;
      result.first_write = StretchOf(place.first);
      if (place.chained) result.overwrites = place.overwrites;
    }
    for (int i = 0; i < std::ssize(places_); ++i) {
      const Place& place = places_[i];
      PlanBuffer& buffer = plan.buffers[i];
      buffer.offset = place.offset;
      buffer.shares_with = place.parent;
      buffer.in_result = place.root != kNone && results[place.root] != nullptr;
      if (buffer.in_result) results[place.root]->inside.push_back(i);
      if (buffer.storage == Storage::kDynamic && buffer.last_step != kNone)
        plan.last_reads[buffer.tensor] = StretchOf(buffer.last_step);
    }
  }

 private:
  struct Place {
    int first = kNone;  // Of it or anything inside it.
    int parent = kNone;
    int root = kNone;  // Its outermost parent.
    size_t offset = 0;
    bool chained = false;
    std::vector<TensorId> overwrites = {};  // Entering tensors that its first step may overwrite.
  };

  void Merge(int part, int whole, size_t offset) {
    Place& inner = places_[part];
    inner.parent = whole;
    inner.offset = offset;
    places_[whole].first = std::min(places_[whole].first, inner.first);
    merged_.push_back(part);
  }

  int StretchOf(int step) const {
    const std::vector<int>& ends = plan_.stretch_ends;
    return ends.empty()
               ? step
               : static_cast<int>(std::upper_bound(ends.begin(), ends.end(), step) - ends.begin());
  }

  Block BlockOf(int index, size_t alignment) const {
    // Far above any memory limit, and low enough that sums of these cannot overflow.
    constexpr uint64_t kMostBytes = uint64_t{1} << 40;
    const PlanBuffer& buffer = plan_.buffers[index];
    const uint64_t bytes = buffer.bytes;
    if (bytes > kMostBytes) {
      Fail(ErrorCode::kOutOfMemory, "a step needs {} bytes of working memory", bytes);
    }
    return {RoundUp(bytes, alignment), StretchOf(places_[index].first),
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
  const std::vector<Overlap> feasible = Feasible(plan, overlaps, FindLives(plan));
  const auto is_piece = [](const Overlap& overlap) {
    return overlap.kind == Overlap::Kind::kPiece;
  };
  const auto arrange = [&](bool join) {
    Arrangement arrangement(plan);
    arrangement.MergeUpdateChains(feasible);
    for (const Overlap& overlap : feasible) {
      if (join || !is_piece(overlap)) arrangement.TryMerge(overlap);
    }
    arrangement.AssignArenas(alignment);
    return arrangement;
  };
  const Arrangement joined = arrange(true);
  if (std::none_of(feasible.begin(), feasible.end(), is_piece)) return joined.WriteTo(plan);
  // Joining saves a copy, but holds all of a concatenation from its first piece on.
  const Arrangement apart = arrange(false);
  (apart.total_bytes() < joined.total_bytes() ? apart : joined).WriteTo(plan);
}

}  // namespace circlet
