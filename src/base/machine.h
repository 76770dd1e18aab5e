#pragma once

#include <cstddef>

namespace circlet {

// Cores that this thread's affinity mask and the container's CPU quota allow. At least 1.
int UsableCores();

// Bytes of RAM, or the container's limit where that is less.
size_t UsableMemory();

}  // namespace circlet
