#include "base/topology.h"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <fstream>
#include <functional>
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

struct Core {
  int number;
  int capacity;
};

// 1024 for the fastest core, and 0 where the system does not say.
int CapacityOf(int core, const std::string& folder) {
  return Read<int>(Format("{}/cpu{}/cpu_capacity", folder, core));
}

// Little cores have up to half of the big ones' capacity, and may come in clusters of different
// clocks. Middle ones can have as little, but are then twice as fast as the little ones.
int CountFast(const std::vector<Core>& ranked) {
  const double least = std::min(0.6 * ranked.front().capacity, 1.6 * ranked.back().capacity);
  return static_cast<int>(
      std::ranges::count_if(ranked, [&](const Core& core) { return core.capacity >= least; }));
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

void KeepToCores(std::span<const int> cores) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) CPU_SET(core, &mask);
  sched_setaffinity(0, sizeof(mask), &mask);
}

std::vector<int> FastCores(std::span<const int> cores, const std::string& folder) {
  return CoresForThreads(cores, 0, folder);
}

std::vector<int> CoresForThreads(std::span<const int> cores, int threads,
                                 const std::string& folder) {
  if (cores.empty() || CapacityOf(cores.front(), folder) == 0) return {cores.begin(), cores.end()};
  std::vector<Core> ranked;
  for (const int core : cores) ranked.push_back({core, CapacityOf(core, folder)});
  std::ranges::stable_sort(ranked, std::greater(), &Core::capacity);
  const int fast = CountFast(ranked), wanted = std::min(threads, static_cast<int>(ranked.size()));
  const auto speed = [&](int count) { return count * ranked[count - 1].capacity; };
  if (wanted <= fast || speed(wanted) <= speed(fast)) ranked.resize(fast);
  std::vector<int> chosen;
  for (const Core& core : ranked) chosen.push_back(core.number);
  return chosen;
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
