#include "llm/load/container_metadata.h"

#include <algorithm>
#include <array>

#include "llm/files/protobuf.h"

namespace circlet::llm {
namespace {

// Field numbers.
namespace metadata {
enum { kStart = 1, kStop = 2, kTemplates = 3, kSampler = 4, kJinja = 7 };
enum { kIds = 1, kText = 2 };
enum { kType = 1, kTopK = 2, kTopP = 3, kTemperature = 4 };
constexpr int kGreedy = 3;
}  // namespace metadata

namespace parameters {
enum {
  kStartId = 4,
  kStop = 5,
  kStartText = 6,
  kNormalizations = 7,
  kTemplate = 8,
  kTemplates = 17
};
constexpr int kBytesToUnicode = 1;
}  // namespace parameters

enum Role { kUser = 1, kModel = 2, kSystem = 3 };

// A template's strings, by field number.
using Strings = std::array<std::string, 4>;

Strings ReadStrings(std::string_view message) {
  Strings strings;
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number() < strings.size()) strings[field.number()] = field.Bytes();
  });
  return strings;
}

// `prefix` is the number of that field. The suffix follows it, and any opening comes before.
ChatFormat ReadTemplates(std::string_view message, uint32_t prefix) {
  ChatFormat format;
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number() > kSystem) return;
    const Strings strings = ReadStrings(field.Bytes());
    const ChatFormat::Turn turn = {strings[prefix], strings[prefix + 1]};
    if (field.number() == kModel) format.assistant = turn;
    if (field.number() == kSystem && !turn.prefix.empty()) format.system = turn;
    if (field.number() == kUser) {
      format.user = turn;
      format.opening = strings[prefix - 1];
    }
  });
  return format;
}

std::vector<Token> TokensOfText(std::string_view text, const Tokenizer& tokenizer) {
  if (const auto token = tokenizer.vocabulary().Find(text)) return {*token};
  const TextSpan span{text, /*trusted=*/true};
  return tokenizer.Encode({&span, 1}, /*add_start=*/false);
}

std::vector<Token> ReadTokens(std::string_view message, const Tokenizer& tokenizer) {
  std::vector<Token> tokens;
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number() == metadata::kText) tokens = TokensOfText(field.Bytes(), tokenizer);
    if (field.number() != metadata::kIds) return;
    ForEachField(field.Bytes(), [&](const ProtoField& ids) {
      for (const Token token : ids.Integers()) tokens.push_back(token);
    });
  });
  return tokens;
}

void SetStart(const std::vector<Token>& tokens, Tokenizer& tokenizer) {
  RequireSupported(tokens.size() <= 1, "its start token is {} tokens long", tokens.size());
  if (!tokens.empty() && tokens[0] >= 0) tokenizer.SetStart(tokens[0], /*is_added=*/true);
}

// A stop that holds a control token, such as ".<|im_end|>\n", comes down to that token.
void AddStop(const std::vector<Token>& tokens, LoadedModel& model) {
  if (tokens.empty()) return;
  const Vocabulary& vocabulary = model.tokenizer->vocabulary();
  const auto control = std::ranges::find_if(tokens, [&](Token token) {
    return !vocabulary.Contains(token) || vocabulary[token].control();
  });
  if (control == tokens.end() && tokens.size() > 1) {
    model.stop_strings.push_back(model.tokenizer->Decode(tokens));
    return;
  }
  const Token token = control == tokens.end() ? tokens[0] : *control;
  model.AddStopToken(token);
  if (!model.tokenizer->end() && vocabulary.Contains(token)) model.tokenizer->SetEnd(token);
}

Sampling ReadSampler(std::string_view message) {
  Sampling sampling;
  bool greedy = false;
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number() == metadata::kType) greedy = field.Integer() == metadata::kGreedy;
    if (field.number() == metadata::kTopK) sampling.top_k = field.Integer();
    if (field.number() == metadata::kTopP) sampling.top_p = field.Float();
    if (field.number() == metadata::kTemperature) sampling.temperature = field.Float();
  });
  // Exporters write a top-k of 1 for "greedy", which would override a caller's temperature.
  return greedy || sampling.top_k == 1 ? Sampling() : sampling;
}

}  // namespace

void ApplyLlmMetadata(std::string_view message, LoadedModel& model) {
  Tokenizer& tokenizer = *model.tokenizer;
  tokenizer.SetStart(std::nullopt, /*is_added=*/false);
  ForEachField(message, [&](const ProtoField& field) {
    switch (field.number()) {
      case metadata::kStart:
        return SetStart(ReadTokens(field.Bytes(), tokenizer), tokenizer);
      case metadata::kStop:
        return AddStop(ReadTokens(field.Bytes(), tokenizer), model);
      case metadata::kTemplates:
        model.stored_chat_format = ReadTemplates(field.Bytes(), 1);
        return;
      case metadata::kSampler:
        model.recommended = ReadSampler(field.Bytes());
        return;
      case metadata::kJinja:
        model.chat_template = field.Bytes();
        return;
      default:
        return;
    }
  });
}

void ApplyLlmParameters(std::string_view message, LoadedModel& model) {
  Tokenizer& tokenizer = *model.tokenizer;
  std::optional<ChatFormat> one_template;
  ForEachField(message, [&](const ProtoField& field) {
    switch (field.number()) {
      case parameters::kStartId:
        return SetStart({field.Integer()}, tokenizer);
      case parameters::kStartText:
        return SetStart(TokensOfText(field.Bytes(), tokenizer), tokenizer);
      case parameters::kStop:
        return AddStop(TokensOfText(field.Bytes(), tokenizer), model);
      case parameters::kTemplates:
        model.stored_chat_format = ReadTemplates(field.Bytes(), 2);
        return;
      case parameters::kTemplate: {
        // It wraps the user's text, and its suffix opens the answer.
        const Strings strings = ReadStrings(field.Bytes());
        one_template = {.opening = strings[1], .user = {strings[2], strings[3]}};
        return;
      }
      default:
        return;
    }
  });
  if (!model.stored_chat_format) model.stored_chat_format = one_template;
}

bool IsLlmParameters(std::string_view message) {
  // Fields 5 and 4 have the opposite wire types in the two messages.
  bool is_parameters = false;
  ForEachField(message, [&](const ProtoField& field) {
    is_parameters |=
        field.number() == (field.is_bytes() ? parameters::kStop : parameters::kStartId);
  });
  return is_parameters;
}

bool SpellsBytes(std::string_view message) {
  bool spells = false;
  ForEachField(message, [&](const ProtoField& field) {
    if (field.number() != parameters::kNormalizations) return;
    spells |= std::ranges::count(field.Integers(), parameters::kBytesToUnicode) > 0;
  });
  return spells;
}

}  // namespace circlet::llm
