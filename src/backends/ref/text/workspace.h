#pragma once

#include <cstddef>

#include "base/memory.h"

namespace circlet::ref {

// Working memory whose size follows the length of strings, which planning does not know.
class Workspace {
 public:
  // Forgets the earlier contents, and allocates only to grow.
  template <typename T>
  T* Room(uint64_t count) {
    if (bytes_.size() < count * sizeof(T)) bytes_ = AlignedBytes(count * sizeof(T));
    return reinterpret_cast<T*>(bytes_.data());
  }

 private:
  AlignedBytes bytes_;
};

}  // namespace circlet::ref
