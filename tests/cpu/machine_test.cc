#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <numeric>
#include <set>

#include "backends/cpu/kernels/micro_kernels.h"
#include "base/format.h"
#include "base/topology.h"

namespace circlet::test {
namespace {

// Ends every run of these tests with what they could not reach on this processor.
class NotRunReport : public testing::Environment {
  void TearDown() override {
    std::set<const cpu::MicroKernel*> named_or_run;
    for (const cpu::Isa isa : cpu::MachineIsas()) {
      for (const cpu::MicroKernel* row : cpu::MicroKernels(isa)) named_or_run.insert(row);
    }
    for (const cpu::Isa isa : cpu::NativeIsas()) {
      const bool present = std::ranges::count(cpu::MachineIsas(), isa) != 0;
      std::vector<std::string_view> names;
      for (const auto rows : cpu::BuiltMicroKernels(isa)) {
        for (const cpu::MicroKernel& row : rows) {
          const bool allowed = (row.features & ~cpu::SetOf(isa).optional) == 0;
          if (allowed && named_or_run.insert(&row).second) names.push_back(row.name);
        }
      }
      if (present && names.empty()) continue;
      std::cout << Format("[ NOT RUN  ] this processor lacks {}{}; micro-kernels {}\n",
                          present ? "an extension of " : "", cpu::IsaName(isa), Join(names));
    }
  }
};
[[maybe_unused]] const auto* const kReport = testing::AddGlobalTestEnvironment(new NotRunReport);

class Topology : public testing::Test {
 protected:
  ~Topology() override { std::filesystem::remove_all(folder_); }

  void Write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = folder_ + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }

  std::vector<int> CoresOf(std::initializer_list<int> capacities) const {
    std::vector<int> cores(capacities.size());
    std::iota(cores.begin(), cores.end(), 0);
    for (int core = 0; const int capacity : capacities)
      Write(Format("/cpu{}/cpu_capacity", core++), std::to_string(capacity));
    return cores;
  }

  const std::string folder_ = Format("{}/circlet_topology_{}", testing::TempDir(), getpid());
};

TEST_F(Topology, LittleCoresAreLeftOut) {
  EXPECT_EQ(FastCores(CoresOf({380, 380, 800, 1024}), folder_), (std::vector{3, 2}));
  EXPECT_EQ(FastCores(std::vector{0, 1}, folder_), (std::vector{0, 1}));
  EXPECT_EQ(FastCores(std::vector{8, 9}, folder_), (std::vector{8, 9}));
  // Two clusters of little cores; and middle cores of half the big ones' speed.
  EXPECT_EQ(FastCores(CoresOf({300, 300, 420, 420, 1024}), folder_), (std::vector{4}));
  EXPECT_EQ(FastCores(CoresOf({160, 160, 498, 1024}), folder_), (std::vector{3, 2}));
}

TEST_F(Topology, LittleCoresTakeThreadsOnlyWhereAStepEndsSooner) {
  const auto count = [&](const std::vector<int>& cores, int threads) {
    return CoresForThreads(cores, threads, folder_).size();
  };
  const std::vector<int> even = CoresOf({260, 260, 260, 260, 860, 860, 860, 1024});
  EXPECT_EQ(count(even, 2), 4u);
  EXPECT_EQ(count(even, 8), 4u);  // 8 x 260 is less than 4 x 860.
  const std::vector<int> two_big = CoresOf({400, 400, 400, 400, 400, 400, 1024, 1024});
  EXPECT_EQ(count(two_big, 4), 2u);
  EXPECT_EQ(count(two_big, 64), 8u);
}

TEST_F(Topology, SharedCachesAreDivided) {
  Write("/cpu0/cache/index0/level", "2");
  Write("/cpu0/cache/index0/size", "1024K");
  Write("/cpu0/cache/index0/shared_cpu_map", "00000000,0000000f");
  EXPECT_EQ(CacheBytesPerCore(0, 2, folder_), 256 << 10);
  EXPECT_EQ(CacheBytesPerCore(0, 1, folder_), 0);
}

}  // namespace
}  // namespace circlet::test
