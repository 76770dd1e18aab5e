#pragma once

// Threads for preparing a model. The session's own serve only running steps.

#include <cstddef>
#include <functional>

namespace circlet::opencl {

size_t UsableCores();

// Calls `task` with each index below `count`, and throws what any call threw.
void InParallel(size_t count, const std::function<void(size_t)>& task);

}  // namespace circlet::opencl
