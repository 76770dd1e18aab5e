#include "backends/cpu/machine/sharing.h"

#include <algorithm>

namespace circlet::cpu {
namespace {

// Several times what it takes another core to fetch a piece's data.
constexpr double kLeastPieceCycles = 40'000;
constexpr Index kMostPieces = 5;

}  // namespace

Index CountPieces(double cycles, Index units) {
  Index pieces = 1;
  while (pieces < kMostPieces && units >> pieces > 0 && cycles >= kLeastPieceCycles * (1 << pieces))
    ++pieces;
  return pieces;
}

double ImbalanceCycles(double cycles) {
  constexpr double kTypicalImbalance = 0.05;
  return kTypicalImbalance * std::max(cycles - 8 * kLeastPieceCycles, 0.0);
}

Sharing::Sharing(Index parts, Index pieces, uint64_t scratch_bytes, PlanBuilder& builder)
    : pieces_(pieces),
      tasks_(parts * pieces),
      scratch_by_task_(pieces == 1 && parts <= builder.threads()),
      scratch_(
          builder.ScratchForThreads(scratch_by_task_ ? parts : builder.threads(), scratch_bytes)),
      progress_(pieces > 1 ? builder.threads() : 0) {}

void Sharing::Run(StepContext& context,
                  FunctionRef<void(Index part, Piece piece, std::byte* scratch)> work) {
  if (pieces_ == 1) {
    return context.ParallelFor(tasks_, [this, work](size_t task, int thread) {
      work(static_cast<Index>(task), {}, scratch_.For(scratch_by_task_ ? task : thread));
    });
  }
  const uint64_t first = ++runs_ * tasks_;
  context.ParallelFor(tasks_, [this, work, first](size_t task, int thread) {
    uint64_t& next = progress_[thread].next;
    const Index index = static_cast<Index>(task) % pieces_;
    const bool follows = index > 0 && next == first + task;
    next = index == 0 || follows ? first + task + 1 : 0;
    work(static_cast<Index>(task) / pieces_, {index, pieces_, follows}, scratch_.For(thread));
  });
}

}  // namespace circlet::cpu
