#include <utility>

#include "api/cpp/boundary.h"
#include "llm/generate/generation.h"
#include "llm/language_model_impl.h"

namespace circlet::llm {

std::string_view ToString(Finish finish) {
  switch (finish) {
    case Finish::kNotYet:
      return "not_yet";
    case Finish::kStop:
      return "stop";
    case Finish::kMaxTokens:
      return "max_tokens";
    case Finish::kContextFull:
      return "context_full";
    case Finish::kCancelled:
      return "cancelled";
  }
  return "unknown";
}

struct Generator::Impl {
  explicit Impl(std::shared_ptr<const LoadedModel> loaded)
      : model(std::move(loaded)), decoder(model->network->NewDecoder()) {}

  // Ends the answer in progress, and checks the tokens of the next call.
  void Begin(std::span<const Token> tokens) {
    if (generation && answer.finish == Finish::kNotYet) answer.finish = Finish::kCancelled;
    generation.reset();
    model->network->CheckPrompt(tokens);
  }

  std::shared_ptr<const LoadedModel> model;
  std::unique_ptr<Decoder> decoder;
  Answer answer;
  std::optional<Generation> generation;
  std::vector<float> next_logits;
};

Generator::Generator(const LanguageModel& model)
    : impl_(AtBoundary([&] { return std::make_unique<Impl>(model.impl_); })) {}

Generator::Generator(Generator&&) noexcept = default;
Generator& Generator::operator=(Generator&&) noexcept = default;
Generator::~Generator() = default;

std::span<const float> Generator::NextLogits(std::span<const Token> tokens, const RunOptions& run) {
  AtBoundary([&] {
    impl_->Begin(tokens);
    impl_->next_logits.resize(impl_->model->network->vocabulary_size());
    impl_->decoder->Evaluate(tokens, 1, impl_->next_logits, run);
  });
  return impl_->next_logits;
}

void Generator::Logits(std::span<const Token> tokens, std::span<float> rows,
                       const RunOptions& run) {
  AtBoundary([&] {
    impl_->Begin(tokens);
    const uint64_t size = uint64_t{tokens.size()} * impl_->model->network->vocabulary_size();
    RequireArgument(rows.size() == size, "there is room for {} logits, but {} tokens have {}",
                    rows.size(), tokens.size(), size);
    impl_->decoder->Evaluate(tokens, tokens.size(), rows, run);
  });
}

void Generator::Start(std::span<const Token> prompt, GenerateOptions options) {
  AtBoundary([&] {
    impl_->Begin(prompt);
    impl_->generation.emplace(*impl_->model, *impl_->decoder, prompt, std::move(options),
                              impl_->answer);
  });
}

std::optional<std::string> Generator::Next() {
  return AtBoundary([&] { return impl_->generation ? impl_->generation->Next() : std::nullopt; });
}

const Answer& Generator::answer() const { return impl_->answer; }

}  // namespace circlet::llm
