#include "compiler/weights/slabs.h"

#include <utility>

#include "base/checked.h"

namespace circlet {
namespace {

// A slab's last huge page is on average half empty, which a small model should not pay for.
constexpr size_t kBytesBeforeSlabs = size_t{16} << 20;
constexpr size_t kSlabBytes = size_t{64} << 20;

}  // namespace

std::span<std::byte> Slabs::Take(size_t bytes) {
  const BudgetScope charged(budget_);
  const bool alone = taken_ < kBytesBeforeSlabs || bytes > kSlabBytes / 8;
  taken_ += bytes;
  if (alone) return blocks_.emplace_back(bytes).span();
  const size_t padded = RoundUp(bytes, kAlignment);
  if (padded > free_.size()) {
    const std::shared_ptr<MemoryBudget> none;
    const BudgetScope uncharged(none);
    free_ = blocks_.emplace_back(kSlabBytes).span();
  }
  budget_->Charge(bytes);
  return std::exchange(free_, free_.subspan(padded)).first(bytes);
}

}  // namespace circlet
