#include "llm/network/network.h"

#include <algorithm>

#include "base/error.h"

namespace circlet::llm {

size_t Decoder::Evaluate(std::span<const Token> tokens, size_t rows, std::span<float> logits,
                         const RunOptions& run) {
  if (!SharesCache(cached_for_length_, tokens.size())) cached_.clear();
  cached_for_length_ = tokens.size();
  const Job job{tokens, tokens.size() - rows, logits, run};
  const size_t shared =
      std::ranges::mismatch(cached_, tokens.first(job.first_wanted)).in1 - cached_.begin();
  cached_.resize(shared);
  while (cached_.size() < tokens.size()) {
    const auto fed = tokens.subspan(cached_.size(), Feed(job, cached_.size()));
    cached_.insert(cached_.end(), fed.begin(), fed.end());
  }
  return shared;
}

void Network::CheckPrompt(std::span<const Token> tokens) const {
  RequireArgument(!tokens.empty(), "the prompt is empty");
  RequireArgument(std::ssize(tokens) <= context_length_,
                  "the prompt has {} tokens, but the context holds {}", tokens.size(),
                  context_length_);
  for (const Token token : tokens) {
    RequireArgument(token >= 0 && token < vocabulary_size_,
                    "token {} is not in the vocabulary of {}", token, vocabulary_size_);
  }
}

int64_t ChosenContext(const LoadOptions& options, int64_t most) {
  RequireArgument(options.context_length >= 0 && options.context_length <= most,
                  "a context of {} tokens was asked for, but the model allows 1 to {}",
                  options.context_length, most);
  return options.context_length == 0 ? most : options.context_length;
}

}  // namespace circlet::llm
