#include "base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/fork.h"
#include "base/machine.h"
#include "base/memory.h"
#include "base/signals.h"
#include "base/topology.h"
#include "base/work_meter.h"

namespace circlet {
namespace {

// Longer than most single-threaded steps between two jobs; short against a video frame.
constexpr std::chrono::microseconds kSpinTime{500};
constexpr uint32_t kTurnsBeforeYielding = 512;

struct Job {
  Task task;
  const Watcher* watcher;
  bool stealing;  // Whether workers should look at the others' shares. The caller always does.
};

// All that passes between the caller and one thread is in one cache line, since fetching a line
// from another core can take a quarter of a microsecond. Processors fetch lines in pairs.
class alignas(2 * kAlignment) Share {
 public:
  void Assign(const Job& job, uint64_t begin, uint64_t end) {
    job_ = job;
    range_.store(end << 32 | begin, std::memory_order_release);
  }

  bool empty() const { return IsEmpty(range_.load()); }

  bool Claim(bool from_front, size_t& task) {
    uint64_t range = range_.load(std::memory_order_relaxed);
    while (!IsEmpty(range)) {
      const uint64_t rest = from_front ? range + 1 : range - (uint64_t{1} << 32);
      if (range_.compare_exchange_weak(range, rest, std::memory_order_acq_rel,
                                       std::memory_order_relaxed)) {
        task = from_front ? static_cast<uint32_t>(range) : rest >> 32;
        return true;
      }
    }
    return false;
  }

  // Valid from a claim until its report, since the job cannot end in between.
  const Job& job() const { return *job_; }

  // The tasks that this share's thread has ever run, from any share.
  uint64_t finished() const { return finished_.load(std::memory_order_acquire); }
  void Report(uint64_t tasks) {
    finished_.store(finished_.load(std::memory_order_relaxed) + tasks, std::memory_order_release);
  }

 private:
  static bool IsEmpty(uint64_t range) { return static_cast<uint32_t>(range) >= range >> 32; }

  // The unclaimed tasks [begin, end), in one word so that a claim is one exchange.
  std::atomic<uint64_t> range_ = 0;
  std::atomic<uint64_t> finished_ = 0;
  std::optional<Job> job_;
};

}  // namespace

void SpinWait(uint32_t& turns) {
  if (++turns > kTurnsBeforeYielding) return std::this_thread::yield();
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#elif defined(__arm__) && __ARM_ARCH >= 7
  asm volatile("yield");
#endif
}

class ThreadPool::Workers {
 public:
  explicit Workers(int threads)
      : shares_(threads), asleep_(threads), generation_(ForkGeneration()) {}

  ~Workers() {
    stopping_ = true;
    Wake(shares_.size());
    for (std::thread& thread : threads_) thread.join();
  }

  void Start() {
    const SignalBlock for_the_callers_threads;
    // A worker that has slept would otherwise be woken on a little core.
    const std::vector<int> allowed = AllowedCores();
    std::vector<int> cores = CoresForThreads(allowed, static_cast<int>(shares_.size()));
    if (cores.size() == allowed.size()) cores.clear();
    try {
      for (size_t i = 1; i < shares_.size(); ++i) {
        threads_.emplace_back([this, i, cores] {
          if (!cores.empty()) KeepToCores(cores);
          Serve(i);
        });
      }
    } catch (const std::system_error&) {
      return;  // The system has no more threads to give; those that we have take the other shares.
    }
  }

  // The child of a fork inherits the pools but not their threads.
  bool orphaned() const { return generation_ != ForkGeneration(); }

  void Run(size_t count, const Task& task) {
    const size_t threads = std::min(count, shares_.size());
    const Job job = {task, WatchScope::Current(), count > threads};
    for (size_t i = 0; i < threads; ++i)
      shares_[i].Assign(job, count * i / threads, count * (i + 1) / threads);
    // A read-modify-write, so that a worker on its way to sleep sees its share or is seen.
    const uint64_t issued = issued_ += count;
    Wake(threads);
    for (size_t i = 0; i < threads; ++i) Work(0, i);
    for (uint32_t turns = 0; Finished() != issued;) SpinWait(turns);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  uint64_t Finished() const {
    uint64_t tasks = 0;
    for (const Share& share : shares_) tasks += share.finished();
    return tasks;
  }

  void Wake(size_t threads) {
    const auto end = asleep_.begin() + static_cast<ptrdiff_t>(threads);
    if (std::find(asleep_.begin(), end, true) == end) return;
    const std::lock_guard lock(mutex_);
    std::fill(asleep_.begin(), end, false);
    wake_.notify_all();
  }

  void RunTask(const Job& job, size_t task, size_t thread) {
    const WatchScope scope(job.watcher);
    try {
      job.task(task, static_cast<int>(thread));
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  }

  // Runs what is left of one share. Returns whether others may have more to give.
  bool Work(size_t thread, size_t owner) {
    Share& share = shares_[owner];
    bool stealing = false;
    size_t finished = 0;
    for (size_t task = 0; share.Claim(owner == thread, task); ++finished) {
      stealing = share.job().stealing;
      RunTask(share.job(), task, thread);
    }
    if (finished != 0) shares_[thread].Report(finished);
    return stealing;
  }

  void AwaitShare(size_t thread) {
    std::chrono::steady_clock::time_point sleep_at;
    for (uint32_t turns = 0; shares_[thread].empty() && !stopping_; SpinWait(turns)) {
      if (turns < kTurnsBeforeYielding) continue;
      const auto now = std::chrono::steady_clock::now();
      if (turns == kTurnsBeforeYielding) sleep_at = now + kSpinTime;
      if (now < sleep_at) continue;
      std::unique_lock lock(mutex_);
      asleep_[thread] = true;
      if (shares_[thread].empty() && !stopping_) wake_.wait(lock, [&] { return !asleep_[thread]; });
      asleep_[thread] = false;
      return;
    }
  }

  void Serve(size_t thread) {
    for (; !stopping_; AwaitShare(thread)) {
      if (!Work(thread, thread)) continue;
      for (size_t i = 1; i < shares_.size(); ++i) Work(thread, (thread + i) % shares_.size());
    }
  }

  std::vector<Share> shares_;
  std::vector<std::atomic<bool>> asleep_;
  std::vector<std::thread> threads_;
  const uint32_t generation_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::exception_ptr failure_;                                // The first of this job.
  alignas(2 * kAlignment) std::atomic<uint64_t> issued_ = 0;  // Tasks, ever.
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
    workers_ = std::make_unique<Workers>(UsefulThreads(size_));
    workers_->Start();
  }
  workers_->Run(count, task);
}

}  // namespace circlet
