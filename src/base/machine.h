#pragma once

#include <cstddef>

namespace circlet {

// Cores that this thread's affinity mask and the container's CPU quota allow. At least 1.
int UsableCores();
// The same without the little cores of a processor that has both kinds.
int UsableFastCores();
// How many of `threads` to run: no more than there are cores, and none that a step would wait for.
int UsefulThreads(int threads);

// Bytes of RAM, or the container's limit or the address space where that is less.
size_t UsableMemory();

// This process's memory, in KiB: a line such as "VmRSS:" of a file in /proc/self. 0 if it is
// absent.
size_t ProcessKibibytes(const char* file, const char* label);

}  // namespace circlet
