// The files of language models. The first bytes tell which parsers get the input.

#include <cstdlib>
#include <vector>

#include "base/text.h"
#include "llm/files/safetensors.h"
#include "llm/generate/generation.h"
#include "llm/load/container_metadata.h"
#include "llm/load/hugging_face_config.h"
#include "llm/text/readers.h"
#include "llm/text/unicode.h"

namespace circlet::llm {
namespace {

constexpr std::string_view kText = "the <|im_start|> It's 12,\n é<s>🙂 <end_of_turn>";

void Try(FunctionRef<void()> action) {
  try {
    action();
  } catch (const Error&) {
  }
}

void Exercise(const Tokenizer& tokenizer, std::string_view chat_template) {
  for (const bool trusted : {false, true}) {
    const TextSpan span{kText, trusted};
    const std::string text = tokenizer.Decode(tokenizer.Encode({&span, 1}, /*add_start=*/true));
    if (ValidLength(text) != text.size()) std::abort();
  }
  const Message messages[] = {{"system", " a "}, {"assistant", "</think>b"}, {"user", "c"}};
  if (const auto format = RecognizeChatFormat(chat_template, tokenizer)) {
    ChatPrompt(*format, tokenizer, messages);
  }
}

void Exercise(const LoadedModel& model) {
  if (model.tokenizer) Try([&] { Exercise(*model.tokenizer, model.chat_template); });
  const Token prompt[] = {0, 1, 0, 1, 0};
  model.network->CheckPrompt(prompt);
  const std::unique_ptr<Decoder> decoder = model.network->NewDecoder();
  Answer answer;
  Generation generation(model, *decoder, prompt, {.max_tokens = 5, .sampling = {.seed = 0}},
                        answer);
  while (generation.Next()) {
  }
}

void Parse(Bytes bytes) {
  const LoadOptions options{.compile = {.memory_limit = 64 << 20}, .context_length = 16};
  const std::string_view text = AsText(bytes);
  if (text.starts_with("GGUF")) return Exercise(LoadGguf(bytes, {}, options));
  if (text.starts_with("LITERTLM")) return Exercise(LoadLitertLm(bytes, {}, options));
  if (text.substr(0, 12).find("PK") != text.npos) return Exercise(LoadTask(bytes, {}, options));
  Try([&] { ReadSafetensors(bytes); });
  Try([&] { ArchitectureOfConfig(Json::Parse(text)).Check(); });
  Try([&] { Exercise(ReadTokenizerJson(text), ""); });
  Try([&] { Exercise(ReadSentencePiece(text), ""); });
  for (const auto apply : {ApplyLlmMetadata, ApplyLlmParameters}) {
    LoadedModel model;
    model.tokenizer = ReadTokenizerJson(R"({"model": {"vocab": {"a": 0, "b": 1}}})");
    Try([&] { apply(text, model); });
    Exercise(*model.tokenizer, text);
  }
}

}  // namespace
}  // namespace circlet::llm

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  circlet::llm::Try([&] { circlet::llm::Parse(std::as_bytes(std::span(data, size))); });
  return 0;
}
