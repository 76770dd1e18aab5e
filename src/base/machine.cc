#include "base/machine.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <limits>
#include <string>

#include "base/checked.h"
#include "base/topology.h"

namespace circlet {
namespace {

constexpr int64_t kUnlimited = std::numeric_limits<int64_t>::max();
constexpr std::string_view kCgroupRoot = "/sys/fs/cgroup";

// The positive number at `position` in a file. A missing file, "max" and -1 all mean no limit.
int64_t ReadLimit(const std::string& path, int position = 0) {
  std::ifstream file(path);
  int64_t value = 0;
  for (int i = 0; i <= position; ++i) file >> value;
  return file && value > 0 ? value : kUnlimited;
}

int64_t QuotaCores(int64_t quota, int64_t period) {
  return quota == kUnlimited || period == kUnlimited ? kUnlimited : CeilDiv(quota, period);
}

// The least that `limit` gives for this process's version 2 cgroup and its ancestors.
int64_t LeastOverCgroups(int64_t (*limit)(const std::string& folder)) {
  std::ifstream membership("/proc/self/cgroup");
  std::string folder(kCgroupRoot);
  for (std::string line; std::getline(membership, line);) {
    if (line.starts_with("0::/")) folder += line.substr(3);
  }
  int64_t least = kUnlimited;
  for (; folder.size() >= kCgroupRoot.size(); folder.resize(folder.rfind('/'))) {
    least = std::min(least, limit(folder));
  }
  return least;
}

// Threads that come at once each measure. A lock would be held for ever in the child of a fork.
int64_t Remembered(std::atomic<int64_t>& limit, int64_t (*measure)()) {
  if (limit == 0) limit = measure();
  return limit;
}

int64_t CoreQuota() {
  return std::min(LeastOverCgroups([](const std::string& folder) {
                    return QuotaCores(ReadLimit(folder + "/cpu.max"),
                                      ReadLimit(folder + "/cpu.max", 1));
                  }),
                  QuotaCores(ReadLimit("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
                             ReadLimit("/sys/fs/cgroup/cpu/cpu.cfs_period_us")));
}

int64_t MemoryLimit() {
  return std::min({static_cast<int64_t>(std::min<uint64_t>(SIZE_MAX, kUnlimited)),
                   int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE),
                   LeastOverCgroups(
                       [](const std::string& folder) { return ReadLimit(folder + "/memory.max"); }),
                   ReadLimit("/sys/fs/cgroup/memory/memory.limit_in_bytes")});
}

}  // namespace

int UsableCores() {
  static constinit std::atomic<int64_t> quota = 0;
  cpu_set_t mask;
  const int64_t allowed = sched_getaffinity(0, sizeof(mask), &mask) == 0
                              ? CPU_COUNT(&mask)
                              : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::max<int64_t>(1, std::min(allowed, Remembered(quota, CoreQuota))));
}

int UsableFastCores() {
  return std::clamp(static_cast<int>(FastCores(AllowedCores()).size()), 1, UsableCores());
}

int UsefulThreads(int threads) {
  if (threads == 1) return 1;
  const auto cores = static_cast<int>(CoresForThreads(AllowedCores(), threads).size());
  return std::min({threads, UsableCores(), cores > 0 ? cores : threads});
}

size_t UsableMemory() {
  static constinit std::atomic<int64_t> bytes = 0;
  return static_cast<size_t>(Remembered(bytes, MemoryLimit));
}

size_t ProcessKibibytes(const char* file, const char* label) {
  std::ifstream words(std::string("/proc/self/") + file);
  size_t value = 0;
  for (std::string word; words >> word;) {
    if (word == label && words >> value) break;
  }
  return value;
}

}  // namespace circlet
