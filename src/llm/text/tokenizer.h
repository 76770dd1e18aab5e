#pragma once

// Text becomes tokens in four steps: added tokens are cut out, and each run of text between them
// is normalized, split into words, and given to a WordEncoder.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "llm/text/pattern.h"
#include "llm/text/vocabulary.h"

namespace circlet::llm {

struct TextRules {
  // Which runs of text get a space in front.
  enum class Prefix { kNone, kFirst, kEach };

  bool nfc = false;
  Prefix prefix = Prefix::kNone;
  bool prefix_unless_present = false;
  bool marks_spaces = false;    // Spaces become kSpaceMark.
  std::vector<Pattern> splits;  // Each splits what the one before it gives.
  bool byte_level = false;      // Words are spelled by SpellBytes.
  // The encoder adds the prefix and finds user-defined tokens itself.
  bool encoder_takes_raw_text = false;

  std::optional<Token> start;
  std::optional<Token> end;
  bool adds_start = false;
};

class Tokenizer {
 public:
  Tokenizer(Vocabulary vocabulary, std::unique_ptr<const WordEncoder> encoder, TextRules rules);

  const Vocabulary& vocabulary() const { return vocabulary_; }
  std::optional<Token> start() const { return rules_.start; }
  std::optional<Token> end() const { return rules_.end; }
  bool adds_start() const { return rules_.adds_start; }
  // For files that name these apart from their tokenizer. A token out of range is an error.
  void SetStart(std::optional<int64_t> token, bool is_added);
  void SetEnd(int64_t token);

  // With `add_start`, the start token is put first unless the text begins with it.
  std::vector<Token> Encode(std::span<const TextSpan> spans, bool add_start) const;

  // A token's bytes, which need not be whole characters. Control tokens have none, nor do those
  // by which a model pads its vocabulary. `previous` is the token before it, if there is one.
  std::string BytesOf(Token token, std::optional<Token> previous) const;
  std::string Decode(std::span<const Token> tokens) const;

 private:
  Token Checked(int64_t token) const;
  // The longest added token at the front of `text`, of which `trusted` bytes may be a control one.
  std::optional<Token> AddedTokenAt(std::string_view text, size_t trusted) const;
  void EncodeRun(std::string_view run, bool first, std::vector<Token>& tokens) const;
  void EncodeWords(std::string_view text, size_t split, std::vector<Token>& tokens) const;

  Vocabulary vocabulary_;
  std::unique_ptr<const WordEncoder> encoder_;
  TextRules rules_;
  std::vector<Token> added_;  // In the order of their texts.
};

}  // namespace circlet::llm
