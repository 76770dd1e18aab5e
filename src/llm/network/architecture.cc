#include "llm/network/architecture.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace circlet::llm {
namespace {

constexpr Family kFamilies[] = {
    {.name = "llama", .interleaved_in_gguf = true},
    {.name = "qwen2"},
    {.name = "qwen3", .normalizes_heads = true},
    {.name = "gemma3",
     .gate = GatedProduct::Gate::kGeluTanh,
     .normalizes_heads = true,
     .normalizes_results = true,
     .scales_embeddings = true,
     .stores_norms_less_one = true,
     .global_period = 6},
    {.name = "phi3"},
};

constexpr int64_t kMaxLayers = 1024;
constexpr int64_t kMaxSize = 1 << 24;

int64_t Sized(std::string_view what, int64_t size, int64_t most = kMaxSize) {
  Require(size > 0 && size <= most, "its {} is {}, not from 1 to {}", what, size, most);
  return size;
}

void CheckRope(const Rope& rope, int64_t head_size) {
  Require(std::ssize(rope.frequencies) * 2 <= head_size, "it rotates {} values of a head of {}",
          rope.frequencies.size() * 2, head_size);
  const auto usable = [](double value) { return std::isfinite(value) && value > 0; };
  Require(usable(rope.magnitude) && std::ranges::all_of(rope.frequencies, usable),
          "its rotary settings do not give positive, finite frequencies");
}

}  // namespace

const Family& FamilyNamed(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Family& family : kFamilies) {
    if (family.name == name) return family;
    names.push_back(family.name);
  }
  Fail(ErrorCode::kUnsupported, "the architecture '{:.100}' is not supported, only {}", name,
       Join(names));
}

void Architecture::SetSizes(int64_t layer_count, int64_t hidden_size, int64_t head_count,
                            std::optional<int64_t> key_head_count,
                            std::optional<int64_t> size_of_head) {
  layers = Sized("number of layers", layer_count, kMaxLayers);
  hidden = Sized("hidden size", hidden_size);
  heads = Sized("number of heads", head_count);
  key_heads = Sized("number of key heads", key_head_count.value_or(heads));
  head_size = Sized("head size", size_of_head.value_or(hidden / heads));
  Require(heads % key_heads == 0, "its {} heads cannot share {} key heads", heads, key_heads);
  score_scale = 1 / std::sqrt(static_cast<double>(head_size));
  windowed.assign(layers, false);
}

void Architecture::SetWindow(int64_t size, int64_t period) {
  if (size == 0) return;
  window = Sized("window", size);
  for (int64_t layer = 0; layer < layers; ++layer) {
    windowed[layer] = period <= 0 || (layer + 1) % period != 0;
  }
}

void Architecture::Check() const {
  Sized("context length", context);
  for (const double value : {epsilon, score_scale, logit_cap}) {
    Require(value >= 0 && value <= std::numeric_limits<float>::max(),
            "it has an epsilon, scale or cap of {}", value);
  }
  CheckRope(rope, head_size);
  if (window_rope) CheckRope(*window_rope, head_size);
  if (long_rope) CheckRope(*long_rope, head_size);
}

}  // namespace circlet::llm
