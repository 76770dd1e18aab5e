#include "base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/machine.h"
#include "base/memory.h"
#include "base/work_meter.h"

namespace circlet {
namespace {

// Longer than most single-threaded steps between two jobs; short against a video frame.
constexpr std::chrono::microseconds kSpinTime{500};
constexpr uint32_t kTurnsBeforeYielding = 512;

// Rises in the child of each fork, which inherits the pools but not their threads.
std::atomic<uint32_t> fork_count = 0;

uint32_t WatchForks() {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { ++fork_count; });
  return fork_count;
}

// The unclaimed tasks [begin, end) of one thread, in one word so that a claim is one exchange.
class alignas(kAlignment) Share {
 public:
  void Assign(uint64_t begin, uint64_t end) {
    range_.store(end << 32 | begin, std::memory_order_release);
  }

  bool Claim(bool from_front, size_t& task) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (static_cast<uint32_t>(range) < range >> 32) {
      const uint64_t rest = from_front ? range + 1 : range - (uint64_t{1} << 32);
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acq_rel,
                                       std::memory_order_relaxed)) {
        task = from_front ? static_cast<uint32_t>(range) : rest >> 32;
        return true;
      }
    }
    return false;
  }

 private:
  std::atomic<uint64_t> range_ = 0;
};

}  // namespace

void SpinWait(uint32_t& turns) {
  if (++turns > kTurnsBeforeYielding) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : shares_(threads), born_at_fork_(WatchForks()) {}

  ~Workers() {
    stopping_ = true;
    Announce();
    for (std::thread& thread : threads_) thread.join();
  }

  void Start() {
    try {
      for (size_t i = 1; i < shares_.size(); ++i) threads_.emplace_back([this, i] { Serve(i); });
    } catch (const std::system_error&) {
      return;  // The system has no more threads to give; those that we have take the other shares.
    }
  }

  bool orphaned() const { return born_at_fork_ != fork_count.load(std::memory_order_relaxed); }

  void Run(size_t count, const Task& task) {
    task_ = &task;
    watcher_ = WatchScope::Current();
    unfinished_.store(count, std::memory_order_relaxed);
    const size_t threads = shares_.size();
    for (size_t i = 0; i < threads; ++i) {
      shares_[i].Assign((count * i + threads - 1) / threads,
                        (count * (i + 1) + threads - 1) / threads);
    }
    Announce();
    Work(0);
    for (uint32_t turns = 0; unfinished_.load(std::memory_order_acquire) != 0;) SpinWait(turns);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  void Announce() {
    ++epoch_;
    if (sleepers_ == 0) return;
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }

  void RunTask(size_t task, int thread) {
    const WatchScope scope(watcher_);
    try {
      (*task_)(task, thread);
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  // task_ is read only after a claim, when its job cannot end before this thread reports.
  void Work(size_t thread) {
    size_t finished = 0;
    for (size_t i = 0, task = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(thread + i) % shares_.size()];
      for (; share.Claim(i == 0, task); ++finished) RunTask(task, static_cast<int>(thread));
    }
    if (finished != 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }

  void AwaitEpochAfter(uint64_t seen) {
    std::chrono::steady_clock::time_point sleep_at;
    for (uint32_t turns = 0; epoch_.load(std::memory_order_acquire) == seen; SpinWait(turns)) {
      if (turns < kTurnsBeforeYielding) continue;
      const auto now = std::chrono::steady_clock::now();
      if (turns == kTurnsBeforeYielding) sleep_at = now + kSpinTime;
      if (now < sleep_at) continue;
      std::unique_lock lock(mutex_);
      ++sleepers_;
      wake_.wait(lock, [&] { return epoch_ != seen; });
      --sleepers_;
    }
  }

  void Serve(size_t thread) {
    for (;;) {
      const uint64_t seen = epoch_;
      if (stopping_) return;
      Work(thread);
      AwaitEpochAfter(seen);
    }
  }

  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  const uint32_t born_at_fork_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  alignas(kAlignment) std::atomic<uint64_t> epoch_ = 0;
  const Task* task_ = nullptr;
  const Watcher* watcher_ = nullptr;
  std::exception_ptr failure_;  // The first of this job.
  std::atomic<int> sleepers_ = 0;
  alignas(kAlignment) std::atomic<size_t> unfinished_ = 0;
};

ThreadPool::ThreadPool(int threads) : size_(threads) {}

// Joining threads that did not survive a fork would never return, so their pool is abandoned.
ThreadPool::~ThreadPool() {
  if (workers_ && workers_->orphaned()) static_cast<void>(workers_.release());
}

void ThreadPool::ParallelFor(size_t count, Task task) {
  if (size_ == 1 || count <= 1) {
    for (size_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  if (workers_ && workers_->orphaned()) static_cast<void>(workers_.release());
  if (!workers_) {
    workers_ = std::make_unique<Workers>(std::min(size_, UsableCores()));
    workers_->Start();
  }
  workers_->Run(count, task);
}

}  // namespace circlet
