#include "base/topology.h"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <fstream>
#include <functional>
#include <map>
#include <sstream>

#include "base/format.h"

namespace circlet {
namespace {

template <typename T>
T Read(const std::string& path) {
  T value{};
  std::ifstream(path) >> value;
  return value;
}

// Of a mask such as "00000000,000000f0".
int CountCores(const std::string& mask) {
  std::istringstream words(mask);
  int count = 0;
  for (uint32_t word = 0; words >> std::hex >> word; words.ignore()) count += std::popcount(word);
  return count;
}

}  // namespace

std::vector<int> AllowedCores() {
  std::vector<int> cores;
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &mask)) cores.push_back(core);
  }
  return cores;
}

std::vector<int> FastCores(std::span<const int> cores, const std::string& folder) {
  // Little cores have a quarter to a half of the big ones' capacity, and middle ones over 0.6.
  constexpr double kLeastShare = 0.6;
  std::multimap<int, int, std::greater<>> by_capacity;
  for (const int core : cores) {
    by_capacity.emplace(Read<int>(Format("{}/cpu{}/cpu_capacity", folder, core)), core);
  }
  if (by_capacity.empty()) return {};
  const int slowest = by_capacity.rbegin()->first;
  if (slowest < kLeastShare * by_capacity.begin()->first) by_capacity.erase(slowest);
  std::vector<int> fast;
  for (const auto& [capacity, core] : by_capacity) fast.push_back(core);
  return fast;
}

int CacheBytesPerCore(int core, int level, const std::string& folder) {
  for (int index = 0;; ++index) {
    const std::string cache = Format("{}/cpu{}/cache/index{}/", folder, core, index);
    const int found = Read<int>(cache + "level");
    if (found == 0) return 0;
    if (found != level || Read<std::string>(cache + "type") == "Instruction") continue;
    const int sharers = CountCores(Read<std::string>(cache + "shared_cpu_map"));
    return Read<int>(cache + "size") * 1024 / std::max(sharers, 1);  // As in "64K".
  }
}

}  // namespace circlet
