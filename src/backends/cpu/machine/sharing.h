// Keeps threads busy to the end of a step when they run at different speeds, as on unlike cores
// or on a core that is shared.
//
// A step gives each thread one part. A part is cut into pieces: its first half, the next quarter,
// and so on. Its owner takes them in order and goes on from what the piece before left in scratch
// memory, so the cuts cost next to nothing. A thread with nothing left takes pieces from the end of
// another's part, and starts each of them afresh.
#pragma once

#include <algorithm>
#include <vector>

#include "backend_api/plan_builder.h"
#include "backends/cpu/machine/index.h"

namespace circlet::cpu {

struct Piece {
  Index index = 0;
  Index count = 1;
  // Whether this thread has just run all the earlier pieces, in the same scratch memory.
  bool follows = false;

  // May be empty.
  Interval Of(Interval part) const {
    const auto start = [&](Index i) { return part.end - (i == count ? 0 : part.size() >> i); };
    return {start(index), start(index + 1)};
  }
};

// Into how many pieces a part is best cut, if it takes `cycles` and has `units` that stay whole.
Index CountPieces(double cycles, Index units);

// What a part of `cycles` is expected to add to its step by not being cut.
double ImbalanceCycles(double cycles);

// A grid of row_parts x col_parts tasks.
struct Split {
  Index row_parts = 1;
  Index col_parts = 1;
};

// The grid of at most `parts` tasks for which `cycles(split)`, the time of the slowest, is least.
template <typename Cycles>
Split BestSplit(Index parts, Index max_col_parts, const Cycles& cycles) {
  Split best = {parts, 1};
  for (Index col_parts = 2; col_parts <= std::min(parts, max_col_parts); ++col_parts) {
    const Split split = {parts / col_parts, col_parts};
    if (cycles(split) < cycles(best)) best = split;
  }
  return best;
}

class Sharing {
 public:
  Sharing() = default;
  // Also declares the step's scratch memory, of `scratch_bytes` for each thread.
  Sharing(Index parts, Index pieces, uint64_t scratch_bytes, PlanBuilder& builder);

  // Calls `work` once for each piece of each part.
  void Run(StepContext& context,
           FunctionRef<void(Index part, Piece piece, std::byte* scratch)> work);

 private:
  // The task with which a thread can go on. Tasks are numbered on from one run to the next.
  struct alignas(2 * kAlignment) Progress {
    uint64_t next = 0;
  };

  Index pieces_ = 1;
  Index tasks_ = 1;
  bool scratch_by_task_ = true;
  ThreadScratch scratch_;
  std::vector<Progress> progress_;
  uint64_t runs_ = 0;
};

}  // namespace circlet::cpu
