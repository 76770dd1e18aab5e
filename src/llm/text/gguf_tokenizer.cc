#include <utility>

#include "llm/files/gguf.h"
#include "llm/text/bpe.h"
#include "llm/text/readers.h"

namespace circlet::llm {
namespace {

constexpr std::string_view kLlama3Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|)"
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kQwen2Words =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|)"
    R"( ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
constexpr std::string_view kGpt4oWords =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";

// GGUF stores only the name of a byte-level vocabulary's rules.
struct NamedRules {
  std::string_view name;
  std::string_view words;
  bool single_digits = false;
  bool nfc = false;
  bool whole_words = false;
  bool adds_start = false;
};

constexpr NamedRules kNamedRules[] = {
    {.name = "gpt-2", .words = kGpt2Words},
    {.name = "smollm", .words = kGpt2Words, .single_digits = true},
    {.name = "llama-bpe", .words = kLlama3Words, .whole_words = true, .adds_start = true},
    {.name = "llama3", .words = kLlama3Words, .whole_words = true, .adds_start = true},
    {.name = "dbrx", .words = kLlama3Words},
    {.name = "qwen2", .words = kQwen2Words, .nfc = true},
    {.name = "deepseek-r1-qwen", .words = kQwen2Words, .nfc = true},
    {.name = "gpt-4o", .words = kGpt4oWords},
};

const NamedRules& RulesNamed(std::string_view name) {
  for (const NamedRules& rules : kNamedRules) {
    if (rules.name == name) return rules;
  }
  Fail(ErrorCode::kUnsupported, "the pre-tokenizer '{:.100}' is not supported", name);
}

std::vector<Piece> ReadPieces(const Gguf& file) {
  const std::vector<std::string_view> texts = file.Strings("tokenizer.ggml.tokens");
  const std::vector<double> kinds = file.Numbers("tokenizer.ggml.token_type");
  const std::vector<double> scores = file.Numbers("tokenizer.ggml.scores");
  for (const size_t count : {kinds.size(), scores.size()}) {
    Require(count == 0 || count == texts.size(), "it has {} tokens, but types or scores for {}",
            texts.size(), count);
  }
  // GGUF has no key for this, which the tokenizer.json of Phi-3 and Phi-4 says.
  const bool controls_strip = file.String("general.architecture") == "phi3";
  std::vector<Piece> pieces(texts.size());
  for (size_t i = 0; i < texts.size(); ++i) {
    Piece& piece = pieces[i];
    piece.text = texts[i];
    piece.kind = kinds.empty() ? PieceKind::kNormal : PieceKindOf(kinds[i]);
    piece.score = scores.empty() ? 0 : static_cast<float>(scores[i]);
    piece.strips_right = controls_strip && piece.added() && piece.text != "<s>" &&
                         piece.text != "<unk>" && piece.text != "<|endoftext|>";
  }
  return pieces;
}

}  // namespace

Tokenizer ReadGgufTokenizer(const Gguf& file) {
  const std::string_view model = file.String("tokenizer.ggml.model").value_or("none");
  RequireSupported(model == "llama" || model == "gpt2",
                   "the tokenizer '{:.100}' is not supported, only 'llama' and 'gpt2'", model);
  Vocabulary vocabulary(ReadPieces(file));
  TextRules rules;
  std::unique_ptr<Bpe> bpe;
  bool adds_start = true;
  if (model == "llama") {
    rules.marks_spaces = true;
    if (file.Integer("tokenizer.ggml.add_space_prefix") != 0)
      rules.prefix = TextRules::Prefix::kEach;
    rules.start = vocabulary.Find("<s>");
    rules.end = vocabulary.Find("</s>");
    bpe = std::make_unique<Bpe>(
        Bpe::Options{.by_score = true, .byte_fallback = true, .unknown = vocabulary.Find("<unk>")});
  } else {
    const NamedRules& named = RulesNamed(file.String("tokenizer.ggml.pre").value_or("default"));
    rules.nfc = named.nfc;
    rules.byte_level = true;
    if (named.single_digits) rules.splits.emplace_back(R"(\p{N})");
    rules.splits.emplace_back(named.words);
    adds_start = named.adds_start;
    bpe = std::make_unique<Bpe>(Bpe::Options{.whole_words = named.whole_words});
    for (const std::string_view merge : file.Strings("tokenizer.ggml.merges")) {
      bpe->AddMerge(vocabulary, merge);
    }
  }
  Tokenizer tokenizer(std::move(vocabulary), std::move(bpe), std::move(rules));
  tokenizer.SetStart(file.Integer("tokenizer.ggml.bos_token_id"),
                     file.Integer("tokenizer.ggml.add_bos_token").value_or(adds_start) != 0);
  if (const auto end = file.Integer("tokenizer.ggml.eos_token_id")) tokenizer.SetEnd(*end);
  return tokenizer;
}

}  // namespace circlet::llm
