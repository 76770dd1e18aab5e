#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "core/models.h"
#include "ops/nn/matmul.h"

namespace circlet::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

Model TwoLayers(uint64_t seed) {
  Rng rng(seed);
  GraphBuilder g;
  TensorId x = g.Input(Floats({8, 512}));
  for (int layer = 0; layer < 2; ++layer)
    x = g.Add(FullyConnected{}, {x, g.Constant(Random(Floats({512, 512}), rng))});
  g.Output(x);
  return g.Build();
}

class CacheDir : public testing::Test {
 protected:
  ~CacheDir() override { fs::remove_all(folder_); }

  // Compiles with the cache, and expects the results of compiling without it.
  CompiledModel Start(uint64_t seed, size_t memory_limit = 0) const {
    const Model model = TwoLayers(seed);
    const CompiledModel compiled(
        model, {.threads = 2, .memory_limit = memory_limit, .cache_dir = folder_ / "cache"});
    Rng rng(0);
    const std::vector<Value> inputs = RandomInputs(model, rng);
    Session cached(compiled), plain(CompiledModel(model, {.threads = 2}));
    EXPECT_EQ(RunSession(cached, inputs), RunSession(plain, inputs));
    return compiled;
  }
  std::vector<fs::path> Files() const { return {fs::directory_iterator(folder_ / "cache"), {}}; }

  const fs::path folder_ = fs::path(testing::TempDir()) / ("weights-" + std::to_string(getpid()));
};

std::string Contents(const fs::path& path) {
  std::string contents(fs::file_size(path), '\0');
  std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents));
  return contents;
}

TEST_F(CacheDir, ASecondStartPacksNothingAndAnotherModelHasItsOwnFile) {
  constexpr size_t kHalfTheWeights = 1 << 20;
  EXPECT_THAT(ErrorOf([&] { Start(1, kHalfTheWeights); }), HasSubstr("memory limit"));
  Start(1);
  ASSERT_THAT(Files(), SizeIs(1));
  const fs::path file = Files()[0];
  const auto written = fs::last_write_time(file);
  EXPECT_THAT(Start(1, kHalfTheWeights).warnings(), IsEmpty());
  Start(2);
  EXPECT_THAT(Files(), SizeIs(2));
  EXPECT_EQ(fs::last_write_time(file), written);
}

TEST_F(CacheDir, ADamagedOrStaleFileIsMadeAgain) {
  Start(2);
  const std::string other = Contents(Files()[0]);
  fs::remove(Files()[0]);
  Start(1);
  const fs::path file = Files()[0];
  const std::string good = Contents(file);
  std::vector<std::string> bad = {"", good.substr(0, 100), good.substr(0, good.size() - 1),
                                  good + "x", other};
  for (const size_t at : {0, 16, 31, 32, 48, 64, 103, 111, 5000})
    bad.emplace_back(good)[at] ^= 0x40;
  for (const std::string& contents : bad) {
    std::ofstream(file, std::ios::binary) << contents;
    Start(1);
    EXPECT_TRUE(Contents(file) == good) << &contents - bad.data();
  }
}

TEST_F(CacheDir, AFolderThatCannotBeMadeIsAWarning) {
  std::ofstream{folder_} << "a file";
  EXPECT_THAT(Start(1).warnings(), ElementsAre(HasSubstr("packed weights are not kept")));
}

}  // namespace
}  // namespace circlet::test
