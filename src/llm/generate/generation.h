#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "llm/generate/sampler.h"
#include "llm/generate/text_stream.h"
#include "llm/load/loaded_model.h"

namespace circlet::llm {

// One answer, from its prompt to its end.
class Generation {
 public:
  // The model, the decoder and `answer` must outlive it.
  Generation(const LoadedModel& model, Decoder& decoder, std::span<const Token> prompt,
             GenerateOptions options, Answer& answer);

  std::optional<std::string> Next();

 private:
  void Step();
  void Accept(Token token);
  void FinishIfFull();
  void End(Finish finish);

  const LoadedModel& model_;
  Decoder& decoder_;
  Answer& answer_;
  Sampler sampler_;
  TextStream stream_;
  RunOptions run_;
  bool prompt_lookup_;
  std::vector<Token> tokens_;  // The prompt, and the answer so far.
  size_t most_tokens_;
  Finish finish_when_full_ = Finish::kContextFull;
  std::vector<float> logits_;
};

}  // namespace circlet::llm
