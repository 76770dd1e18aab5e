// Damages model files and runs each result in a child process with a cap on memory and time.
// Usage: corrupt_models FIRST_SEED COUNT MODEL...

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "api/cpp/internals.h"
#include "fuzz/exercise.h"
#include "support/tensors.h"

namespace circlet::test {
namespace {

constexpr rlim_t kCpuSeconds = 10;
constexpr rlim_t kAddressSpace = rlim_t{4} << 30;
constexpr size_t kMemoryLimit = size_t{64} << 20;
constexpr std::chrono::milliseconds kRunTime{100};
constexpr int kRefused = 3;

struct Original {
  explicit Original(const std::string& path) : path(path), model(Model::Load(path)) {
    const Graph& graph = Internals::GraphOf(model);
    bytes = graph.file_bytes;
    // A changed weight tests little, so only bytes outside the large constants are damaged.
    std::vector<bool> is_weight(bytes.size());
    for (const Subgraph& subgraph : graph.subgraphs) {
      for (const Tensor& tensor : subgraph.tensors) {
        const auto at = reinterpret_cast<uintptr_t>(tensor.data.data()) -
                        reinterpret_cast<uintptr_t>(bytes.data());
        if (tensor.data.size() > 64 && at < bytes.size())
          std::fill_n(is_weight.begin() + at, tensor.data.size(), true);
      }
    }
    for (size_t at = 0; at + 4 <= bytes.size(); at += 4) {
      if (!is_weight[at]) words.push_back(at);
    }
  }

  std::string path;
  Model model;
  std::span<const std::byte> bytes;
  std::vector<size_t> words;
};

std::vector<std::byte> Corrupt(const Original& original, uint64_t seed) {
  Rng rng(seed);
  std::vector<std::byte> bytes(original.bytes.begin(), original.bytes.end());
  for (int64_t changes = rng.Int(1, 3); changes > 0; --changes) {
    std::byte* at = &bytes[original.words[rng.Int(0, std::ssize(original.words) - 1)]];
    uint32_t word = 0;
    std::memcpy(&word, at, sizeof word);
    word = rng.Pick<uint32_t>({word ^ 1u << rng.Int(0, 31), word + 1, word - 1, word * 2, word + 4,
                               0, 0xffffffff, 0x7fffffff, 0x80000000,
                               static_cast<uint32_t>(rng.Int(0, 255)),
                               static_cast<uint32_t>(rng.Next())});
    std::memcpy(at, &word, sizeof word);
  }
  if (rng.Chance(0.03)) bytes.resize(rng.Int(0, std::ssize(bytes)));
  return bytes;
}

// The child's wait status.
int RunInChild(const Original& original, uint64_t seed) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit time = {kCpuSeconds, kCpuSeconds};
    const rlimit memory = {kAddressSpace, kAddressSpace};
    setrlimit(RLIMIT_CPU, &time);
    setrlimit(RLIMIT_AS, &memory);
    alarm(10 * kCpuSeconds);
    const Trial trial = {{.memory_limit = kMemoryLimit}, kRunTime, seed};
    _exit(ExerciseFile(Corrupt(original, seed), trial) ? 0 : kRefused);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace
}  // namespace circlet::test

int main(int argc, char** argv) {
  using namespace circlet::test;
  if (argc < 4) {
    std::fputs("usage: corrupt_models FIRST_SEED COUNT MODEL...\n", stderr);
    return 2;
  }
  const std::vector<Original> originals(argv + 3, argv + argc);
  const uint64_t first = std::stoull(argv[1]);
  int ran = 0;
  int refused = 0;
  int faults = 0;
  for (uint64_t seed = first; seed < first + std::stoull(argv[2]); ++seed) {
    const Original& original = originals[seed % originals.size()];
    const int status = RunInChild(original, seed);
    if (WIFEXITED(status) && (WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == kRefused)) {
      ++(WEXITSTATUS(status) == 0 ? ran : refused);
      continue;
    }
    ++faults;
    std::printf("%s with seed %s: wait status %d\n", original.path.c_str(),
                std::to_string(seed).c_str(), status);
  }
  std::printf("%d ran, %d were refused or stopped, %d crashed or hung\n", ran, refused, faults);
  return faults == 0 ? 0 : 1;
}
