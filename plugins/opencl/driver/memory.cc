#include "driver/memory.h"

#include <algorithm>

namespace circlet::opencl {

Memory::Memory(const Device& device, size_t bytes, size_t largest_allocation) {
  if (bytes > largest_allocation) step_ = largest_allocation / 2;
  for (size_t start = 0;; start += step_) {
    windows_.push_back(device.Allocate(std::min(bytes - start, largest_allocation)));
    device.Commit(windows_.back().get());
    if (bytes - start <= step_) break;
  }
}

}  // namespace circlet::opencl
