#include "llm/generate/generation.h"

#include <algorithm>
#include <utility>

#include "llm/generate/prompt_lookup.h"

namespace circlet::llm {
namespace {

std::vector<std::string> Joined(std::vector<std::string> first,
                                const std::vector<std::string>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Generation::Generation(const LoadedModel& model, Decoder& decoder, std::span<const Token> prompt,
                       GenerateOptions options, Answer& answer)
    : model_(model),
      decoder_(decoder),
      answer_(answer),
      sampler_(options.sampling, model.recommended, prompt),
      stream_(Joined(std::move(options.stop), model.stop_strings)),
      run_{.should_stop = std::move(options.should_stop)},
      prompt_lookup_(options.prompt_lookup),
      tokens_(prompt.begin(), prompt.end()),
      most_tokens_(model.network->context_length()) {
  if (const std::optional<int64_t> most = options.max_tokens) {
    RequireArgument(*most >= 0, "max_tokens is {}, which is negative", *most);
    if (static_cast<size_t>(*most) <= most_tokens_ - prompt.size()) {
      most_tokens_ = prompt.size() + *most;
      finish_when_full_ = Finish::kMaxTokens;
    }
  }
  answer_ = {.prompt_tokens = std::ssize(prompt)};
  FinishIfFull();
}

std::optional<std::string> Generation::Next() {
  std::string text = stream_.Take();
  while (text.empty() && answer_.finish == Finish::kNotYet) {
    try {
      run_.should_stop&& run_.should_stop() ? End(Finish::kCancelled) : Step();
    } catch (const Error& error) {
      End(Finish::kCancelled);
      if (error.code() != ErrorCode::kCancelled) throw;
    }
    text = stream_.Take();
  }
  return text.empty() ? std::nullopt : std::optional(std::move(text));
}

// One pass gives the logits after the text and after each guess. A row counts only if the tokens
// chosen before it are the guesses, so the sampler sees just the rows that it would have anyway.
void Generation::Step() {
  const size_t length = tokens_.size();
  const bool is_first = answer_.tokens.empty();
  std::vector<Token> guesses;
  if (prompt_lookup_ && !is_first) guesses = GuessContinuation(tokens_, most_tokens_ - length - 1);
  if (!decoder_.CanCheckGuesses(length, length + guesses.size())) guesses.clear();

  const size_t vocabulary = model_.network->vocabulary_size();
  const size_t rows = guesses.size() + 1;
  logits_.resize(rows * vocabulary);
  tokens_.insert(tokens_.end(), guesses.begin(), guesses.end());
  const size_t reused = decoder_.Evaluate(tokens_, rows, logits_, run_);
  tokens_.resize(length);
  if (is_first) answer_.reused_tokens = static_cast<int64_t>(reused);

  for (size_t row = 0; answer_.finish == Finish::kNotYet; ++row) {
    const Token token = sampler_.Choose(std::span(logits_).subspan(row * vocabulary, vocabulary));
    Accept(token);
    if (row == guesses.size() || token != guesses[row]) break;
    ++answer_.guessed_tokens;
  }
}

void Generation::Accept(Token token) {
  if (std::ranges::count(model_.stop_tokens, token) > 0) return End(Finish::kStop);
  const Token previous = tokens_.back();
  tokens_.push_back(token);
  answer_.tokens.push_back(token);
  if (model_.tokenizer && !stream_.Add(model_.tokenizer->BytesOf(token, previous))) {
    return End(Finish::kStop);
  }
  FinishIfFull();
}

void Generation::FinishIfFull() {
  if (tokens_.size() == most_tokens_) End(finish_when_full_);
}

void Generation::End(Finish finish) {
  answer_.finish = finish;
  stream_.End();
}

}  // namespace circlet::llm
