// What Linux says of each core. Phones and some boards mix fast cores with much slower ones.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace circlet {

inline constexpr char kSystemCpus[] = "/sys/devices/system/cpu";

// The numbers of the cores that this thread may run on.
std::vector<int> AllowedCores();

// `cores` without the slowest kind, if that is so slow that it would add little to a step. The
// fastest comes first.
std::vector<int> FastCores(std::span<const int> cores, const std::string& folder = kSystemCpus);

// The size of a core's cache for data at `level`, divided among the cores that share it; or 0.
int CacheBytesPerCore(int core, int level, const std::string& folder = kSystemCpus);

}  // namespace circlet
