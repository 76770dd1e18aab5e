#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/fork.h"
#include "base/function.h"

namespace circlet {

// What has been derived from a compilation's constants: packed, permuted or uploaded. Entries are
// made once, on whichever thread asks first, and never change.
class ConstantCache {
 public:
  using Key = std::vector<uint64_t>;

  const void* FindOrMake(const Key& key, FunctionRef<std::shared_ptr<const void>()> make) {
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(key); found != entries_.end()) return found->second.get();
    const std::shared_ptr<const void> made = make();
    const ForkBarrier barrier;
    return entries_.emplace(key, made).first->second.get();
  }

 private:
  ForkSafeMutex mutex_;  // Recursive: one entry may be made from another.
  std::map<Key, std::shared_ptr<const void>> entries_;
};

}  // namespace circlet
