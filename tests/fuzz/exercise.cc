#include "fuzz/exercise.h"

#include <algorithm>

#include "support/run.h"

namespace circlet::test {
namespace {

constexpr size_t kMemoryLimit = size_t{64} << 20;
constexpr std::chrono::milliseconds kTimeLimit{100};

// Small values pass for indices and sizes, so the run gets further; any bytes reach the extremes.
void Fill(const MutableTensorView& input, Rng& rng) {
  if (!kPlainTypes.Contains(input.type) || input.bytes.empty()) return;
  constexpr int64_t kPattern = 61;
  const int64_t style = rng.Int(0, 3);
  Value pattern = Random(Type(input.type, {kPattern}), rng, 0, static_cast<double>(style));
  for (std::byte& byte : pattern.bytes)
    byte = style == 3 ? static_cast<std::byte>(rng.Next()) : byte;
  for (size_t at = 0; at < input.bytes.size(); at += pattern.bytes.size()) {
    std::memcpy(&input.bytes[at], pattern.bytes.data(),
                std::min(pattern.bytes.size(), input.bytes.size() - at));
  }
}

}  // namespace

bool Exercise(const Model& model, const std::string& backend, uint64_t seed) {
  try {
    Rng rng(seed);
    Session session(CompiledModel(model, {.backends = {backend}, .memory_limit = kMemoryLimit}));
    for (int run = 0; run < 2; ++run) {
      for (size_t i = 0; i < session.input_count(); ++i) Fill(session.input(i), rng);
      session.Run({.timeout = kTimeLimit});
    }
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool ExerciseFile(std::span<const std::byte> bytes, uint64_t seed) {
  try {
    return Exercise(Model::FromView(bytes), "cpu", seed);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace circlet::test
