#include "llm/text/tokenizer.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/error.h"
#include "llm/text/unicode.h"

namespace circlet::llm {
namespace {

constexpr size_t kMaxTextBytes = 1 << 28;

// The byte that "<0x0A>" stands for.
std::string ByteOf(std::string_view piece) {
  uint8_t byte = 0;
  if (piece.size() == 6) std::from_chars(&piece[3], &piece[5], byte, 16);
  return {static_cast<char>(byte)};
}

}  // namespace

Tokenizer::Tokenizer(Vocabulary vocabulary, std::unique_ptr<const WordEncoder> encoder,
                     TextRules rules)
    : vocabulary_(std::move(vocabulary)), encoder_(std::move(encoder)), rules_(std::move(rules)) {
  for (Token token = 0; vocabulary_.Contains(token); ++token) {
    const Piece& piece = vocabulary_[token];
    const bool is_cut = rules_.encoder_takes_raw_text ? piece.control() : piece.added();
    const bool is_text = !piece.text.empty() && ValidLength(piece.text) == piece.text.size();
    if (is_cut && is_text) added_.push_back(token);
  }
  std::ranges::stable_sort(
      added_, {}, [&](Token token) -> auto& { return vocabulary_[token].text; });
}

Token Tokenizer::Checked(int64_t token) const {
  Require(vocabulary_.Contains(token), "token {} is not in the vocabulary of {}", token,
          vocabulary_.pieces().size());
  return static_cast<Token>(token);
}

void Tokenizer::SetStart(std::optional<int64_t> token, bool is_added) {
  if (token) rules_.start = Checked(*token);
  rules_.adds_start = is_added && rules_.start;
}

void Tokenizer::SetEnd(int64_t token) { rules_.end = Checked(token); }

std::optional<Token> Tokenizer::AddedTokenAt(std::string_view text, size_t trusted) const {
  std::optional<Token> longest;
  // Those that begin with the text's first `length` bytes, the shortest first.
  std::span<const Token> candidates = added_;
  for (size_t length = 1; length <= text.size(); ++length) {
    const auto last_byte = [&](Token token) {
      const std::string& piece = vocabulary_[token].text;
      return length <= piece.size() ? static_cast<uint8_t>(piece[length - 1]) : -1;
    };
    const int byte = static_cast<uint8_t>(text[length - 1]);
    candidates = {std::ranges::lower_bound(candidates, byte, {}, last_byte),
                  std::ranges::upper_bound(candidates, byte, {}, last_byte)};
    if (candidates.empty()) break;
    const Piece& piece = vocabulary_[candidates[0]];
    if (piece.text.size() == length && (length <= trusted || !piece.control())) {
      longest = candidates[0];
    }
  }
  return longest;
}

std::vector<Token> Tokenizer::Encode(std::span<const TextSpan> spans, bool add_start) const {
  std::string joined;
  std::vector<bool> trusted;
  for (const TextSpan& span : spans) {
    RequireArgument(joined.size() + span.text.size() <= kMaxTextBytes,
                    "the text is longer than {} bytes", kMaxTextBytes);
    joined += span.text;
    trusted.resize(joined.size(), span.trusted);
  }
  const std::string_view text = joined;
  const size_t valid = ValidLength(text);
  RequireArgument(valid == text.size(), "the text is not UTF-8 at byte {}", valid);

  std::vector<Token> tokens;
  size_t run_begin = 0;
  size_t trusted_end = 0;
  for (size_t at = 0; at < text.size();) {
    trusted_end = std::max(trusted_end, at);
    while (trusted_end < text.size() && trusted[trusted_end]) ++trusted_end;
    const std::optional<Token> added = AddedTokenAt(text.substr(at), trusted_end - at);
    if (!added) {
      ++at;
      continue;
    }
    const Piece& piece = vocabulary_[*added];
    const std::string_view run = text.substr(run_begin, at - run_begin);
    EncodeRun(piece.strips_left ? StripRight(run) : run, run_begin == 0, tokens);
    tokens.push_back(*added);
    at += piece.text.size();
    if (piece.strips_right) at = text.size() - StripLeft(text.substr(at)).size();
    run_begin = at;
  }
  EncodeRun(text.substr(run_begin), run_begin == 0, tokens);

  if (add_start && rules_.adds_start && (tokens.empty() || tokens[0] != rules_.start)) {
    tokens.insert(tokens.begin(), *rules_.start);
  }
  return tokens;
}

void Tokenizer::EncodeRun(std::string_view run, bool first, std::vector<Token>& tokens) const {
  if (run.empty()) return;
  std::string text = rules_.nfc ? ComposeNfc(run) : std::string(run);
  const bool wants_prefix = rules_.prefix == TextRules::Prefix::kEach ||
                            (rules_.prefix == TextRules::Prefix::kFirst && first);
  const bool has_prefix =
      text.starts_with(' ') || (rules_.marks_spaces && text.starts_with(kSpaceMark));
  if (wants_prefix && !rules_.encoder_takes_raw_text &&
      !(has_prefix && rules_.prefix_unless_present)) {
    text.insert(0, 1, ' ');
  }
  if (rules_.marks_spaces) text = ReplaceAll(text, " ", kSpaceMark);
  EncodeWords(text, 0, tokens);
}

void Tokenizer::EncodeWords(std::string_view text, size_t split, std::vector<Token>& tokens) const {
  if (split < rules_.splits.size()) {
    rules_.splits[split].Split(
        text, [&](std::string_view word) { EncodeWords(word, split + 1, tokens); });
  } else if (rules_.byte_level) {
    encoder_->Encode(vocabulary_, SpellBytes(text), tokens);
  } else {
    encoder_->Encode(vocabulary_, text, tokens);
  }
}

std::string Tokenizer::BytesOf(Token token, std::optional<Token> previous) const {
  if (!vocabulary_.Contains(token)) return {};
  const Piece& piece = vocabulary_[token];
  if (piece.control() || piece.kind == PieceKind::kUnused) return {};
  if (piece.kind == PieceKind::kByte) return ByteOf(piece.text);
  if (rules_.byte_level) return piece.added() ? piece.text : UnspellBytes(piece.text);
  std::string bytes = ReplaceAll(piece.text, kSpaceMark, " ");
  const bool begins_run =
      !previous || (vocabulary_.Contains(*previous) && vocabulary_[*previous].control());
  if (begins_run && rules_.prefix != TextRules::Prefix::kNone && bytes.starts_with(' ')) {
    bytes.erase(0, 1);
  }
  return bytes;
}

std::string Tokenizer::Decode(std::span<const Token> tokens) const {
  std::string bytes;
  std::optional<Token> previous;
  for (const Token token : tokens) {
    bytes += BytesOf(token, previous);
    // As in Hugging Face's decoders, only the text's first space is taken for a prefix.
    if (vocabulary_.Contains(token) && !vocabulary_[token].control()) previous = token;
  }
  return TakeCharacters(bytes, /*at_end=*/true);
}

}  // namespace circlet::llm
