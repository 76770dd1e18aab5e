#include "base/fork.h"

#include <pthread.h>

#include <memory>

namespace circlet {
namespace {

std::atomic<uint32_t> generation = 0;
std::mutex barrier;
thread_local int barrier_depth = 0;

[[maybe_unused]] const int watching =
    pthread_atfork([] { barrier.lock(); }, [] { barrier.unlock(); },
                   [] {
                     ++generation;
                     barrier.unlock();
                   });

}  // namespace

uint32_t ForkGeneration() { return generation.load(std::memory_order_relaxed); }

ForkBarrier::ForkBarrier() {
  if (barrier_depth++ == 0) barrier.lock();
}

ForkBarrier::~ForkBarrier() {
  if (--barrier_depth == 0) barrier.unlock();
}

void ForkSafeMutex::lock() {
  if (generation_ != ForkGeneration()) {
    const ForkBarrier alone;
    if (generation_ != ForkGeneration()) std::construct_at(&mutex_);
    generation_ = ForkGeneration();
  }
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  if (generation_ == ForkGeneration()) mutex_.unlock();
}

}  // namespace circlet
