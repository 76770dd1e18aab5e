#pragma once

// Language models: libcirclet-llm.so. All text is UTF-8. See docs/llm.md.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "circlet/options.h"

namespace circlet::llm {

using Token = int32_t;

struct LoadOptions {
  CompileOptions compile = {.threads = 0};
  // The most tokens in a prompt and its answer together. 0 is all that the model allows.
  int64_t context_length = 0;
  // "q8_0" or "q4_0" quantizes float weights while loading. Empty leaves them as they are stored.
  std::string quantize;
  // For a bare .tflite: a tokenizer.json, a SentencePiece model, or a folder that holds one.
  // Empty is the model's own folder.
  std::string tokenizer;
  // Uses the files themselves, which then must not change, and not private copies.
  bool map_file = false;
};

struct Message {
  std::string role;  // "system", "user" or "assistant".
  std::string content;
};

// Part of a prompt. Only trusted text can spell a control token such as <|im_end|>.
struct TextSpan {
  std::string_view text;
  bool trusted = false;
};

// A token that is matched whole before the rest of a text is split.
struct AddedToken {
  std::string text;
  bool control = false;
};

// What is left unset is as the model's files recommend, or else has no effect: a model that
// recommends nothing always takes the likeliest token.
struct Sampling {
  std::optional<float> temperature;  // 0 takes the likeliest token.
  std::optional<int> top_k;          // 0 keeps every token.
  std::optional<float> top_p;
  std::optional<float> min_p;
  std::optional<float> repetition_penalty;  // For tokens in the prompt or the answer.
  float presence_penalty = 0;               // Subtracted for a token that is in the answer.
  float frequency_penalty = 0;              // Subtracted for each time that it is there.
  std::optional<uint64_t> seed;             // Unset draws a new one.
};

struct GenerateOptions {
  std::optional<int64_t> max_tokens;  // Unset goes on until the model or its context ends.
  Sampling sampling;
  std::vector<std::string> stop;  // The answer ends before the first of these.
  // Guesses that the text goes on as it did earlier, and checks several tokens in one pass.
  bool prompt_lookup = true;
  // Polled on the calling thread, also within a long prompt. True ends the answer.
  std::function<bool()> should_stop;
};

enum class Finish {
  kNotYet,
  kStop,         // The model ended its answer, or wrote a stop string.
  kMaxTokens,    // The answer has as many tokens as the options allow.
  kContextFull,  // The prompt and the answer fill the context.
  kCancelled,
};

std::string_view ToString(Finish finish);  // "max_tokens"

// The progress of the latest answer.
struct Answer {
  std::vector<Token> tokens;  // Without the one that ended it.
  Finish finish = Finish::kNotYet;
  int64_t prompt_tokens = 0;
  int64_t reused_tokens = 0;   // Of the prompt: those that the cache held already.
  int64_t guessed_tokens = 0;  // Of the answer: those that prompt lookup got right.
};

// Weights, a tokenizer and a chat format. Immutable; copies share it, on any threads.
class LanguageModel {
 public:
  // A GGUF file, a Hugging Face folder, a .litertlm, a .task, or litert-torch's .tflite.
  static LanguageModel Load(const std::string& path, const LoadOptions& options = {});
  // Whether the path looks like one of the first four, which hold nothing but language models.
  static bool Recognizes(const std::string& path);

  int64_t context_length() const;
  int64_t vocabulary_size() const;  // The length of a row of logits.
  int threads() const;              // For each Generator.
  std::vector<std::string> warnings() const;

  // As Hugging Face's tokenizers: the text is trusted, and the start token comes first if the
  // model wants one.
  std::vector<Token> Tokenize(std::string_view text) const;
  // The spans are tokenized as one text. Without `add_start`, nothing is added to it.
  std::vector<Token> Tokenize(std::span<const TextSpan> spans, bool add_start) const;
  // Leaves out control tokens. Bytes that are not UTF-8 become U+FFFD.
  std::string Detokenize(std::span<const Token> tokens) const;

  // The prompt that asks for the assistant's next message. No message is trusted.
  std::vector<Token> ChatPrompt(std::span<const Message> messages) const;

  // For callers that render the Jinja template themselves. Each is empty if the model has none.
  const std::string& chat_template() const;
  std::string start_token() const;
  std::string end_token() const;
  std::vector<AddedToken> added_tokens() const;

 private:
  friend class Generator;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

// Runs a language model. It owns threads and a cache of keys and values, and computes only what
// follows the tokens that a call shares with the one before. One thread at a time may use it, and
// it stays usable after any error. Each of the first three calls ends the answer in progress.
class Generator {
 public:
  explicit Generator(const LanguageModel& model);
  Generator(Generator&&) noexcept;
  Generator& operator=(Generator&&) noexcept;
  ~Generator();

  // The logits of the token that follows `tokens`. Valid until the next call.
  std::span<const float> NextLogits(std::span<const Token> tokens, const RunOptions& run = {});
  // Writes a row of logits for each token.
  void Logits(std::span<const Token> tokens, std::span<float> rows, const RunOptions& run = {});
  // Checks the prompt and the options. `Next` does the work.
  void Start(std::span<const Token> prompt, GenerateOptions options = {});

  // The next piece of the answer, in whole characters; nothing once the answer has ended.
  std::optional<std::string> Next();
  const Answer& answer() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace circlet::llm
