#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/memory.h"

namespace circlet {

// Memory for packed weights, which are all freed together. Most matrices are smaller than a huge
// page, so they lie end to end in slabs that are made of huge pages: a model then faults in
// 500 times fewer pages as it loads, and streams its weights without missing the TLB.
class Slabs {
 public:
  explicit Slabs(std::shared_ptr<MemoryBudget> budget) : budget_(std::move(budget)) {}

  // Uninitialized, at kAlignment. The budget is charged for these bytes alone.
  std::span<std::byte> Take(size_t bytes);

 private:
  std::shared_ptr<MemoryBudget> budget_;
  std::vector<AlignedBytes> blocks_;
  std::span<std::byte> free_;  // The rest of the last slab.
  size_t taken_ = 0;
};

}  // namespace circlet
