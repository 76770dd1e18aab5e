#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/function.h"

namespace circlet {

// What has been derived from a compilation's constants: packed, permuted or uploaded. Entries are
// made once, on whichever thread asks first, and never change.
class ConstantCache {
 public:
  using Key = std::vector<uint64_t>;

  const void* FindOrMake(const Key& key, FunctionRef<std::shared_ptr<const void>()> make) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<const void>& entry = entries_[key];
    if (!entry) entry = make();
    return entry.get();
  }

 private:
  std::recursive_mutex mutex_;  // One entry may be made from another.
  std::map<Key, std::shared_ptr<const void>> entries_;
};

}  // namespace circlet
