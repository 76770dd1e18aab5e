#pragma once

#include <cstdint>
#include <random>
#include <utility>
#include <vector>

namespace circlet {

// The same numbers with every standard library, whose distributions and shuffles differ.
class SeededRandom {
 public:
  SeededRandom(uint64_t seed, uint64_t stream) : engine_(seed + stream * 0x9e3779b97f4a7c15) {}

  std::vector<float> Uniform(int64_t count, float bound) {
    std::vector<float> values(count);
    for (float& value : values)
      value = (static_cast<float>(engine_() >> 40) * 0x1p-23f - 1) * bound;
    return values;
  }

  void Shuffle(std::vector<size_t>& items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[engine_() % i]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace circlet
