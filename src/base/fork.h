#pragma once

// The child of a fork has only the thread that forked. What the others held or were in the middle
// of stays so for ever, unless it is guarded by one of these.

#include <atomic>
#include <cstdint>
#include <mutex>

namespace circlet {

// Differs between a process and the children that it forks.
uint32_t ForkGeneration();

// No fork happens while one lives, on any thread, so it is also one lock for the whole process.
// For a few instructions, such as an insertion into a map, that neither wait nor call a user's
// code.
class ForkBarrier {
 public:
  ForkBarrier();
  ForkBarrier(const ForkBarrier&) = delete;
  ForkBarrier& operator=(const ForkBarrier&) = delete;
  ~ForkBarrier();
};

// A recursive mutex that is free in the child of a fork. What it guards must be usable wherever its
// holder is cut off: make a result first, then publish it under a ForkBarrier.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::recursive_mutex mutex_;
  std::atomic<uint32_t> generation_ = ForkGeneration();
};

}  // namespace circlet
