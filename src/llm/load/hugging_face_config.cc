#include "llm/load/hugging_face_config.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "base/error.h"

namespace circlet::llm {
namespace {

// What Transformers assumes of each family. Multimodal Gemma files rely on it.
struct Defaults {
  std::optional<int64_t> heads, key_heads, head_size;
  int64_t context = 0;
  int64_t window = 0;
  double base = 10000;
  double epsilon = 1e-6;
};

Defaults DefaultsOf(std::string_view family) {
  if (family == "gemma3") {
    return {.heads = 8,
            .key_heads = 4,
            .head_size = 256,
            .context = 131072,
            .window = 4096,
            .base = 1e6};
  }
  if (family == "qwen3") return {.head_size = 128, .context = 32768};
  if (family == "qwen2") return {.context = 32768};
  if (family == "phi3") return {.context = 4096, .epsilon = 1e-5};
  return {.context = 2048};
}

std::optional<int64_t> IntegerOr(const Json& value, std::optional<int64_t> otherwise) {
  return value ? value.Integer() : otherwise;
}

std::vector<float> Floats(const Json& list) {
  std::vector<float> values;
  list.ForEachItem([&](const Json& item) { values.push_back(static_cast<float>(item.Number())); });
  return values;
}

GatedProduct::Gate GateNamed(const std::string& name) {
  if (name == "silu" || name == "swish") return GatedProduct::Gate::kSilu;
  if (name == "gelu_pytorch_tanh" || name == "gelu_new") return GatedProduct::Gate::kGeluTanh;
  RequireSupported(name == "gelu", "the activation '{:.100}' is not supported", name);
  return GatedProduct::Gate::kGelu;
}

// Sets a.rope, and a.long_rope for LongRoPE.
void ReadRope(const Json& config, const Json& settings, double default_base, Architecture& a) {
  const auto setting = [&](std::string_view key) { return settings[key].Or(config[key]); };
  const double share = std::clamp(setting("partial_rotary_factor").Number(1), 0.0, 1.0);
  const double base = settings["rope_theta"].Number(default_base);
  a.rope = Rope::Plain(static_cast<int64_t>(static_cast<double>(a.head_size) * share), base);

  const std::string type = settings["rope_type"].Or(settings["type"]).String("default");
  a.short_context = setting("original_max_position_embeddings").Integer(a.context);
  const auto original = static_cast<double>(a.short_context);
  const double factor = settings["factor"].Number(static_cast<double>(a.context) / original);
  if (type == "linear") {
    a.rope.ScaleLinearly(factor);
  } else if (type == "llama3") {
    a.rope.ScaleAsLlama3(factor, original, settings["low_freq_factor"].Number(),
                         settings["high_freq_factor"].Number());
  } else if (type == "yarn" && !settings["mscale"] && settings["truncate"].Flag(true)) {
    a.rope.ScaleAsYarn(factor, original, base, settings["beta_fast"].Number(32),
                       settings["beta_slow"].Number(1));
    a.rope.magnitude = settings["attention_factor"].Number(a.rope.magnitude);
  } else if (type == "longrope" || type == "su") {
    a.rope.magnitude = settings["attention_factor"].Number(
        factor > 1 ? std::sqrt(1 + std::log(factor) / std::log(original)) : 1);
    a.long_rope.emplace(a.rope).Divide(Floats(settings["long_factor"]));
    a.rope.Divide(Floats(settings["short_factor"]));
  } else {
    // Dynamic scaling begins only beyond the context.
    RequireSupported(type == "default" || type == "dynamic",
                     "the rotary scaling '{:.100}' is not supported with these settings", type);
  }
}

void ReadRopes(const Json& config, const Defaults& defaults, Architecture& a) {
  const Json settings = config["rope_parameters"].Or(config["rope_scaling"]);
  if (a.family.global_period > 0) {
    Architecture windowed = a;
    ReadRope(config, settings["sliding_attention"], config["rope_local_base_freq"].Number(10000),
             windowed);
    a.window_rope = windowed.rope;
  }
  ReadRope(config, settings["full_attention"].Or(settings),
           config["rope_theta"].Number(defaults.base), a);
  RequireSupported(!a.window_rope || a.window_rope->frequencies.size() == a.rope.frequencies.size(),
                   "its layers rotate different numbers of values");
}

void ReadWindow(const Json& config, const Defaults& defaults, Architecture& a) {
  const bool is_qwen = a.family.name.starts_with("qwen");
  if (a.family.name == "llama" || (is_qwen && !config["use_sliding_window"].Flag(false))) return;
  a.SetWindow(config["sliding_window"].Integer(defaults.window),
              config["sliding_window_pattern"].Integer(a.family.global_period));
  if (is_qwen) {
    const int64_t full = std::clamp<int64_t>(config["max_window_layers"].Integer(28), 0, a.layers);
    std::fill_n(a.windowed.begin(), full, false);
  }
  if (!config["layer_types"]) return;
  a.windowed.clear();
  config["layer_types"].ForEachItem([&](const Json& item) {
    const std::string& type = item.String();
    RequireSupported(type == "sliding_attention" || type == "full_attention",
                     "layers of type '{:.100}' are not supported", type);
    a.windowed.push_back(type == "sliding_attention");
  });
  Require(std::ssize(a.windowed) == a.layers, "it lists {} layer types for {} layers",
          a.windowed.size(), a.layers);
}

}  // namespace

Architecture ArchitectureOfConfig(const Json& root) {
  const std::string& type = root["model_type"].String();
  Architecture a{.family = FamilyNamed(type == "gemma3_text" ? "gemma3" : type)};
  const Json config = root["text_config"].Or(root);
  RequireSupported(!root["quantization_config"],
                   "the quantization method '{:.100}' is not supported",
                   root["quantization_config"]["quant_method"].String("unknown"));
  RequireSupported(!config["use_bidirectional_attention"].Flag(false),
                   "bidirectional attention is not supported");
  const Defaults defaults = DefaultsOf(a.family.name);
  const Json heads = config["num_attention_heads"];
  a.SetSizes(config["num_hidden_layers"].Integer(), config["hidden_size"].Integer(),
             defaults.heads ? heads.Integer(*defaults.heads) : heads.Integer(),
             IntegerOr(config["num_key_value_heads"], defaults.key_heads),
             IntegerOr(config["head_dim"], defaults.head_size));
  a.context = config["max_position_embeddings"].Integer(defaults.context);
  a.epsilon = config["rms_norm_eps"].Number(defaults.epsilon);
  a.norm_offset = a.family.stores_norms_less_one ? 1 : 0;
  if (const Json name = config["hidden_activation"].Or(config["hidden_act"])) {
    a.family.gate = GateNamed(name.String());
  }
  if (a.family.name == "gemma3") {
    a.score_scale = 1 / std::sqrt(config["query_pre_attn_scalar"].Number(256));
    a.logit_cap = config["final_logit_softcapping"].Number(0);
  }
  ReadWindow(config, defaults, a);
  ReadRopes(config, defaults, a);
  return a;
}

}  // namespace circlet::llm
