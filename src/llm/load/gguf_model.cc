#include <cmath>
#include <future>
#include <utility>

#include "llm/files/gguf.h"
#include "llm/load/loaded_model.h"
#include "llm/network/architecture.h"
#include "llm/network/weight_source.h"
#include "llm/text/readers.h"

namespace circlet::llm {
namespace {

constexpr double kDefaultBase = 10000;
constexpr int64_t kLargestGemmaLayers = 62;

// The keys under the architecture's name.
class Settings {
 public:
  Settings(const Gguf& file, std::string_view family) : file_(file), family_(family) {}

  auto Integer(std::string_view key) const { return file_.Integer(Full(key)); }
  auto Number(std::string_view key) const { return file_.Number(Full(key)); }
  auto String(std::string_view key) const { return file_.String(Full(key)); }

  template <typename T>
  T Needed(std::string_view key, std::optional<T> value) const {
    Require(value.has_value(), "key '{}' is missing", Full(key));
    return *value;
  }
  int64_t NeededInteger(std::string_view key) const { return Needed(key, Integer(key)); }
  double NeededNumber(std::string_view key) const { return Needed(key, Number(key)); }

 private:
  std::string Full(std::string_view key) const { return Format("{}.{}", family_, key); }

  const Gguf& file_;
  std::string_view family_;
};

// Divides by a tensor's values and removes it, if there is such a tensor.
void DivideBy(const std::string& name, Weights& weights, Rope& rope) {
  if (const auto divisors = weights.extract(name)) rope.Divide(FloatsOf(divisors.mapped()));
}

void ReadRope(const Settings& settings, Weights& weights, Architecture& a) {
  const int64_t dims = settings.Integer("rope.dimension_count").value_or(a.head_size);
  const double base = settings.Number("rope.freq_base").value_or(kDefaultBase);
  a.rope = Rope::Plain(dims, base);
  if (a.family.global_period > 0) {
    a.window_rope = Rope::Plain(dims, settings.Number("rope.freq_base_swa").value_or(kDefaultBase));
  }

  a.short_context = settings.Integer("rope.scaling.original_context_length").value_or(a.context);
  const std::string_view scaling = settings.String("rope.scaling.type").value_or("linear");
  const double factor = settings.Number("rope.scaling.factor").value_or(0);
  if (scaling == "yarn") {
    a.rope.ScaleAsYarn(factor, static_cast<double>(a.short_context), base,
                       settings.Number("rope.scaling.yarn_beta_fast").value_or(32),
                       settings.Number("rope.scaling.yarn_beta_slow").value_or(1));
  } else if (scaling == "linear") {
    if (factor != 0) a.rope.ScaleLinearly(factor);
  } else {
    RequireSupported(scaling == "none" || scaling == "longrope",
                     "the rotary scaling '{:.100}' is not supported", scaling);
  }
  a.rope.magnitude *= settings.Number("rope.scaling.attn_factor").value_or(1);

  DivideBy("rope_freqs.weight", weights, a.rope);
  if (weights.contains("rope_factors_long.weight")) {
    DivideBy("rope_factors_long.weight", weights, a.long_rope.emplace(a.rope));
    DivideBy("rope_factors_short.weight", weights, a.rope);
  }
}

Architecture ReadArchitecture(const Gguf& file, Weights& weights) {
  const std::optional<std::string_view> name = file.String("general.architecture");
  Require(name.has_value(), "key 'general.architecture' is missing");
  Architecture a{.family = FamilyNamed(*name)};
  const Settings settings(file, *name);
  RequireSupported(settings.Integer("expert_count").value_or(0) == 0,
                   "mixtures of experts are not supported");
  a.SetSizes(settings.NeededInteger("block_count"), settings.NeededInteger("embedding_length"),
             settings.NeededInteger("attention.head_count"),
             settings.Integer("attention.head_count_kv"), settings.Integer("attention.key_length"));
  a.context = settings.NeededInteger("context_length");
  a.epsilon = settings.NeededNumber("attention.layer_norm_rms_epsilon");
  a.logit_cap = settings.Number("final_logit_softcapping").value_or(0);
  a.interleaved = a.family.interleaved_in_gguf;
  a.SetWindow(
      settings.Integer("attention.sliding_window").value_or(0),
      settings.Integer("attention.sliding_window_pattern").value_or(a.family.global_period));
  // GGUF has no key for this scale, by which Gemma 3 27B differs from its family.
  if (*name == "gemma3" && a.layers == kLargestGemmaLayers) {
    a.score_scale = std::sqrt(static_cast<double>(a.heads) / static_cast<double>(a.hidden));
  }
  ReadRope(settings, weights, a);
  return a;
}

void ReadText(const Gguf& file, LoadedModel& model) {
  const std::string_view kind = file.String("tokenizer.ggml.model").value_or("none");
  if (kind != "none" && kind != "no_vocab") model.tokenizer = ReadGgufTokenizer(file);
  model.chat_template = file.String("tokenizer.chat_template").value_or("");
  for (const std::string_view name : {"eos", "eot", "eom"}) {
    const auto token = file.Integer(Format("tokenizer.ggml.{}_token_id", name));
    if (token) model.AddStopToken(*token);
  }
  model.recommended = {.temperature = file.Number("general.sampling.temp"),
                       .top_k = file.Integer("general.sampling.top_k"),
                       .top_p = file.Number("general.sampling.top_p"),
                       .min_p = file.Number("general.sampling.min_p"),
                       .repetition_penalty = file.Number("general.sampling.penalty_repeat")};
}

}  // namespace

LoadedModel LoadGguf(Bytes bytes, Graph owner, const LoadOptions& options) {
  const Gguf file(bytes);
  RequireSupported(file.Integer("split.count").value_or(1) <= 1,
                   "it is one part of a split model: join the parts with llama-gguf-split --merge");
  Weights weights = file.weights();
  Architecture architecture = ReadArchitecture(file, weights);
  LoadedModel model;
  // Indexing a vocabulary takes tens of milliseconds, which packing the weights can hide. `owner`
  // is copied, since it must keep the file's bytes until then even if the network fails.
  std::future<void> text = std::async([&] { ReadText(file, model); });
  model.network = BuildNetwork(std::move(architecture), weights, owner, options);
  text.get();
  return model;
}

}  // namespace circlet::llm
