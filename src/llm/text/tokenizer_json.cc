#include <algorithm>
#include <utility>

#include "base/error.h"
#include "llm/files/json.h"
#include "llm/text/bpe.h"
#include "llm/text/readers.h"
#include "llm/text/unicode.h"

namespace circlet::llm {
namespace {

constexpr size_t kMaxSplits = 16;

// A normalizer, pre-tokenizer or post-processor is one step, or a sequence of them under `key`.
void ForEachStep(const Json& stage, std::string_view key, FunctionRef<void(const Json&)> visit) {
  if (!stage) return;
  stage["type"].String() == "Sequence" ? stage[key].ForEachItem(visit) : visit(stage);
}

[[noreturn]] void Refuse(std::string_view stage, const Json& step) {
  Fail(ErrorCode::kUnsupported, "the {} '{:.100}' is not supported with these settings", stage,
       step["type"].String());
}

void ReadNormalizer(const Json& step, TextRules& rules) {
  const std::string& type = step["type"].String();
  if (type == "NFC") {
    rules.nfc = true;
  } else if (type == "Prepend" && step["prepend"].String() == kSpaceMark) {
    rules.prefix = TextRules::Prefix::kEach;
  } else if (type == "Replace" && step["pattern"]["String"].String("") == " " &&
             step["content"].String() == kSpaceMark) {
    rules.marks_spaces = true;
  } else {
    Refuse("normalizer", step);
  }
}

void ReadMetaspace(const Json& step, TextRules& rules) {
  const std::string scheme =
      step["prepend_scheme"].String(step["add_prefix_space"].Flag(true) ? "always" : "never");
  rules.marks_spaces = rules.prefix_unless_present = true;
  if (scheme == "always") rules.prefix = TextRules::Prefix::kEach;
  if (scheme == "first") rules.prefix = TextRules::Prefix::kFirst;
  if (step["split"].Flag(true)) rules.splits.emplace_back(Format("{0}[^{0}]*", kSpaceMark));
}

// Files also say "remove what does not match", of patterns that match all of any text.
bool IsolatesMatches(const Json& split) {
  return split["behavior"].String() == (split["invert"].Flag(false) ? "Removed" : "Isolated");
}

void ReadPreTokenizer(const Json& step, TextRules& rules) {
  const std::string& type = step["type"].String();
  RequireSupported(rules.splits.size() < kMaxSplits, "it has over {} pre-tokenizers", kMaxSplits);
  if (rules.byte_level) Refuse("pre-tokenizer", step);
  if (type == "ByteLevel" && (rules.splits.empty() || !step["add_prefix_space"].Flag(true))) {
    rules.byte_level = rules.prefix_unless_present = true;
    if (step["add_prefix_space"].Flag(true)) rules.prefix = TextRules::Prefix::kEach;
    if (step["use_regex"].Flag(true)) rules.splits.emplace_back(kGpt2Words);
  } else if (type == "Digits") {
    rules.splits.emplace_back(step["individual_digits"].Flag(false) ? R"(\p{N})" : R"(\p{N}+)");
  } else if (type == "Metaspace" && step["replacement"].String() == kSpaceMark) {
    ReadMetaspace(step, rules);
  } else if (type == "Split" && step["pattern"]["Regex"] && IsolatesMatches(step)) {
    rules.splits.emplace_back(step["pattern"]["Regex"].String());
  } else if (type == "Split" && rules.marks_spaces && step["pattern"]["String"].String("") == " ") {
    // Gemma splits at spaces, of which its normalizer has left none.
  } else {
    Refuse("pre-tokenizer", step);
  }
}

void ReadPostProcessor(const Json& step, const Vocabulary& vocabulary, TextRules& rules) {
  const std::string& type = step["type"].String();
  if (type == "ByteLevel") return;  // It changes only offsets.
  if (type != "TemplateProcessing") Refuse("post-processor", step);
  bool first = true;
  step["single"].ForEachItem([&](const Json& item) {
    if (const Json special = item["SpecialToken"]) {
      if (!first) Refuse("post-processor", step);
      rules.start = vocabulary.Find(special["id"].String());
      rules.adds_start = rules.start.has_value();
    }
    first = false;
  });
}

std::vector<Piece> ReadPieces(const Json& root) {
  std::vector<Piece> pieces;
  const auto piece_of = [&](const Json& number) -> Piece& {
    const int64_t token = number.Integer();
    Require(token >= 0 && token < kMaxVocabulary, "token {} is not from 0 to {}", token,
            kMaxVocabulary - 1);
    pieces.resize(std::max<size_t>(pieces.size(), token + 1));
    return pieces[token];
  };
  const bool has_bytes = root["model"]["byte_fallback"].Flag(false);
  root["model"]["vocab"].ForEachMember([&](const std::string& text, const Json& token) {
    const bool is_byte = has_bytes && text.size() == 6 && text.starts_with("<0x") && text[5] == '>';
    piece_of(token) = {.text = text, .kind = is_byte ? PieceKind::kByte : PieceKind::kNormal};
  });
  root["added_tokens"].ForEachItem([&](const Json& added) {
    RequireSupported(!added["single_word"].Flag(false), "'single_word' tokens are not supported");
    piece_of(added["id"]) = {
        .text = added["content"].String(),
        .kind = added["special"].Flag(false) ? PieceKind::kControl : PieceKind::kUserDefined,
        .strips_left = added["lstrip"].Flag(false),
        .strips_right = added["rstrip"].Flag(false)};
  });
  return pieces;
}

std::unique_ptr<Bpe> ReadBpe(const Json& model, const Vocabulary& vocabulary) {
  for (const std::string_view key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    RequireSupported(model[key].String("").empty(), "'{}' is not supported", key);
  }
  const Json unknown = model["unk_token"];
  auto bpe = std::make_unique<Bpe>(
      Bpe::Options{.whole_words = model["ignore_merges"].Flag(false),
                   .byte_fallback = model["byte_fallback"].Flag(false),
                   .unknown = unknown ? vocabulary.Find(unknown.String()) : std::nullopt});
  model["merges"].ForEachItem([&](const Json& merge) {
    if (merge.is_string()) return bpe->AddMerge(vocabulary, merge.String());
    std::vector<std::string_view> pair;
    merge.ForEachItem([&](const Json& half) { pair.push_back(half.String()); });
    Require(pair.size() == 2, "a merge has {} parts", pair.size());
    bpe->AddMerge(vocabulary, pair[0], pair[1]);
  });
  return bpe;
}

}  // namespace

Tokenizer ReadTokenizerJson(std::string_view text) {
  const Json root = Json::Parse(text);
  const std::string type = root["model"]["type"].String("BPE");
  RequireSupported(type == "BPE", "the tokenizer '{:.100}' is not supported, only BPE", type);
  Vocabulary vocabulary(ReadPieces(root));
  TextRules rules;
  ForEachStep(root["normalizer"], "normalizers",
              [&](const Json& step) { ReadNormalizer(step, rules); });
  ForEachStep(root["pre_tokenizer"], "pretokenizers",
              [&](const Json& step) { ReadPreTokenizer(step, rules); });
  ForEachStep(root["post_processor"], "processors",
              [&](const Json& step) { ReadPostProcessor(step, vocabulary, rules); });
  std::unique_ptr<Bpe> bpe = ReadBpe(root["model"], vocabulary);
  return {std::move(vocabulary), std::move(bpe), std::move(rules)};
}

}  // namespace circlet::llm
