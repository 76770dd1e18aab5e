#include "api/cpp/boundary.h"
#include "llm/language_model_impl.h"

namespace circlet::llm {
namespace {

std::string TextOf(const Tokenizer& tokenizer, std::optional<Token> token) {
  return token ? tokenizer.vocabulary()[*token].text : "";
}

// A template that we know says the most, and the vocabulary alone the least.
ChatFormat ChatFormatOf(const LoadedModel& model) {
  const auto known = RecognizeChatFormat(model.chat_template, model.RequireTokenizer());
  if (model.stored_chat_format && (!known || model.chat_template.empty())) {
    return *model.stored_chat_format;
  }
  RequireSupported(known.has_value(), "{}",
                   model.chat_template.empty()
                       ? "the model has no chat template, so it can only continue a prompt"
                       : "the model's chat template is of no family that is built in; Python's "
                         "circlet.llm and `circlet serve` can render it");
  return *known;
}

}  // namespace

LanguageModel LanguageModel::Load(const std::string& path, const LoadOptions& options) {
  LanguageModel model;
  model.impl_ = AtBoundary([&] { return std::make_shared<Impl>(Impl{LoadModel(path, options)}); });
  return model;
}

bool LanguageModel::Recognizes(const std::string& path) { return IsLanguageModel(path); }

int64_t LanguageModel::context_length() const { return impl_->network->context_length(); }
int64_t LanguageModel::vocabulary_size() const { return impl_->network->vocabulary_size(); }

int LanguageModel::threads() const { return impl_->network->compiled().options().threads; }

std::vector<std::string> LanguageModel::warnings() const {
  return impl_->network->compiled().warnings();
}

std::vector<Token> LanguageModel::Tokenize(std::string_view text) const {
  const TextSpan span{text, /*trusted=*/true};
  return Tokenize({&span, 1}, /*add_start=*/true);
}

std::vector<Token> LanguageModel::Tokenize(std::span<const TextSpan> spans, bool add_start) const {
  return AtBoundary([&] { return impl_->RequireTokenizer().Encode(spans, add_start); });
}

std::string LanguageModel::Detokenize(std::span<const Token> tokens) const {
  const Tokenizer& tokenizer = impl_->RequireTokenizer();
  for (const Token token : tokens) {
    RequireArgument(
        tokenizer.vocabulary().Contains(token) || (token >= 0 && token < vocabulary_size()),
        "token {} is not in the vocabulary of {}", token, vocabulary_size());
  }
  return AtBoundary([&] { return tokenizer.Decode(tokens); });
}

std::vector<Token> LanguageModel::ChatPrompt(std::span<const Message> messages) const {
  return AtBoundary(
      [&] { return llm::ChatPrompt(ChatFormatOf(*impl_), impl_->RequireTokenizer(), messages); });
}

const std::string& LanguageModel::chat_template() const { return impl_->chat_template; }

std::string LanguageModel::start_token() const {
  return impl_->tokenizer ? TextOf(*impl_->tokenizer, impl_->tokenizer->start()) : "";
}

std::string LanguageModel::end_token() const {
  return impl_->tokenizer ? TextOf(*impl_->tokenizer, impl_->tokenizer->end()) : "";
}

std::vector<AddedToken> LanguageModel::added_tokens() const {
  std::vector<AddedToken> tokens;
  if (!impl_->tokenizer) return tokens;
  for (const Piece& piece : impl_->tokenizer->vocabulary().pieces()) {
    if (piece.added()) tokens.push_back({piece.text, piece.control()});
  }
  return tokens;
}

}  // namespace circlet::llm
