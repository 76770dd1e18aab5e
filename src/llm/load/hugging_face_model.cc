#include <set>
#include <utility>

#include "llm/files/safetensors.h"
#include "llm/load/folder.h"
#include "llm/load/hugging_face_config.h"
#include "llm/load/loaded_model.h"
#include "llm/text/readers.h"
#include "llm/text/unicode.h"

namespace circlet::llm {
namespace {

// From Hugging Face's names to GGUF's, applied in order.
constexpr std::pair<std::string_view, std::string_view> kRenamings[] = {
    {"language_model.", ""},
    {"model.", ""},
    {"embed_tokens", "token_embd"},
    {"lm_head", "output"},
    {"layers.", "blk."},
    {"input_layernorm", "attn_norm"},
    {"self_attn.o_proj", "attn_output"},
    {"self_attn.", "attn_"},
    {"pre_feedforward_layernorm", "ffn_norm"},
    {"post_feedforward_layernorm", "post_ffw_norm"},
    {"mlp.gate_up", "ffn_up"},
    {"mlp.", "ffn_"},
    {"_proj", ""},
};

std::string GgufName(std::string name, const Family& family) {
  for (const auto& [from, to] : kRenamings) name = ReplaceAll(name, from, to);
  if (name == "norm.weight") return "output_norm.weight";
  return ReplaceAll(name, "post_attention_layernorm",
                    family.normalizes_results ? "post_attention_norm" : "ffn_norm");
}

bool MattersToText(std::string_view name) {
  return name.find("vision_tower.") == name.npos &&
         name.find("multi_modal_projector.") == name.npos && !name.ends_with("rotary_emb.inv_freq");
}

std::set<std::string> WeightFiles(const Folder& folder) {
  if (folder.Has("model.safetensors")) return {"model.safetensors"};
  std::set<std::string> names;
  folder.ReadJson("model.safetensors.index.json", [&](const Json& index) {
    index["weight_map"].ForEachMember([&](const std::string&, const Json& file) {
      const std::string& name = *names.insert(file.String()).first;
      Require(name.find('/') == name.npos, "the shard '{:.100}' is outside the folder", name);
    });
  });
  Require(!names.empty(), "it has no model.safetensors, and no index of shards");
  return names;
}

Weights ReadWeights(const Folder& folder, const Family& family, FileAccess access, Graph& owner) {
  Weights weights;
  for (const std::string& file : WeightFiles(folder)) {
    const Bytes bytes = owner.mapped_files.emplace_back(folder.Open(file, access))->bytes();
    try {
      for (const auto& [name, weight] : ReadSafetensors(bytes)) {
        Require(!MattersToText(name) || weights.emplace(GgufName(name, family), weight).second,
                "tensor '{:.100}' appears twice", name);
      }
    } catch (...) {
      RethrowAt(file);
    }
  }
  return weights;
}

void AddStopTokens(const Json& tokens, LoadedModel& model) {
  const auto add = [&](const Json& token) { model.AddStopToken(token.Integer()); };
  tokens && !tokens.is_array() ? add(tokens) : tokens.ForEachItem(add);
}

void ReadGenerationConfig(const Json& config, LoadedModel& model) {
  AddStopTokens(config["eos_token_id"], model);
  Sampling& sampling = model.recommended;
  sampling.repetition_penalty = config["repetition_penalty"].Number(1);
  if (!config["do_sample"].Flag(false)) return;
  sampling.temperature = config["temperature"].Number(1);
  sampling.top_k = config["top_k"].Integer(50);
  sampling.top_p = config["top_p"].Number(1);
  sampling.min_p = config["min_p"].Number(0);
}

void ReadTokenizerConfig(const Json& config, bool is_sentencepiece, LoadedModel& model) {
  const Json templates = config["chat_template"];
  if (templates.is_array()) {
    templates.ForEachItem([&](const Json& entry) {
      if (entry["name"].String() == "default") model.chat_template = entry["template"].String();
    });
  } else {
    model.chat_template = templates.String("");
  }
  if (!model.tokenizer) return;
  Tokenizer& tokenizer = *model.tokenizer;
  const auto token_named = [&](const Json& name) -> std::optional<Token> {
    if (!name) return std::nullopt;
    return tokenizer.vocabulary().Find((name.is_object() ? name["content"] : name).String());
  };
  // A tokenizer.json says itself whether the start token is added.
  const Json adds_start = is_sentencepiece ? config["add_bos_token"] : Json();
  tokenizer.SetStart(token_named(config["bos_token"]), adds_start.Flag(tokenizer.adds_start()));
  if (const auto end = token_named(config["eos_token"])) tokenizer.SetEnd(*end);
}

}  // namespace

void LoadTextFiles(const std::string& path, LoadedModel& model) {
  std::error_code ignored;
  const std::filesystem::path given = path;
  const bool is_folder = std::filesystem::is_directory(given, ignored);
  const Folder folder(is_folder ? given : given.parent_path());
  const std::string name = !is_folder                     ? given.filename().string()
                           : folder.Has("tokenizer.json") ? "tokenizer.json"
                                                          : "tokenizer.model";
  if (!is_folder && !folder.Has(name)) Fail(ErrorCode::kIo, "there is no tokenizer '{}'", path);
  const bool is_sentencepiece = !name.ends_with(".json");
  folder.Read(name, [&](std::string_view text) {
    model.tokenizer = is_sentencepiece ? ReadSentencePiece(text) : ReadTokenizerJson(text);
  });
  for (const std::string_view file : {"special_tokens_map.json", "tokenizer_config.json"}) {
    folder.ReadJson(
        file, [&](const Json& config) { ReadTokenizerConfig(config, is_sentencepiece, model); });
  }
  folder.Read("chat_template.jinja",
              [&](std::string_view text) { model.chat_template = Utf8Contents(text); });
  folder.ReadJson("generation_config.json",
                  [&](const Json& config) { ReadGenerationConfig(config, model); });
}

LoadedModel LoadHuggingFace(const std::string& path, const LoadOptions& options) {
  const Folder folder(path);
  Require(folder.Has("config.json"), "it is a folder without a config.json");
  LoadedModel model;
  Architecture architecture;
  bool tied = false;
  folder.ReadJson("config.json", [&](const Json& config) {
    architecture = ArchitectureOfConfig(config);
    tied = config["tie_word_embeddings"].Flag(architecture.family.name == "gemma3");
    AddStopTokens(config["eos_token_id"], model);
  });
  LoadTextFiles(options.tokenizer.empty() ? path : options.tokenizer, model);

  Graph owner;
  Weights weights = ReadWeights(folder, architecture.family, AccessOf(options), owner);
  Require(tied || weights.contains("output.weight"), "tensor 'lm_head.weight' is missing");
  model.network = BuildNetwork(std::move(architecture), weights, std::move(owner), options);
  return model;
}

}  // namespace circlet::llm
