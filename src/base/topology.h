// What Linux says of each core. Phones and some boards mix fast cores with much slower ones.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace circlet {

inline constexpr char kSystemCpus[] = "/sys/devices/system/cpu";

// The numbers of the cores that this thread may run on.
std::vector<int> AllowedCores();

// Keeps this thread on `cores`, if the system lets it.
void KeepToCores(std::span<const int> cores);

// `cores` without the little ones, if there are faster ones too. The fastest comes first.
std::vector<int> FastCores(std::span<const int> cores, const std::string& folder = kSystemCpus);

// Those of `cores` to run `threads` threads on: the fast ones, unless equal shares of a step would
// end sooner with little ones too.
std::vector<int> CoresForThreads(std::span<const int> cores, int threads,
                                 const std::string& folder = kSystemCpus);

// The size of a core's cache for data at `level`, divided among the cores that share it; or 0.
int CacheBytesPerCore(int core, int level, const std::string& folder = kSystemCpus);

}  // namespace circlet
