#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "circlet/llm.h"

namespace circlet::llm {

inline constexpr int64_t kMaxVocabulary = 1 << 21;

// Numbered as in GGUF and SentencePiece.
enum class PieceKind : uint8_t { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

// Throws for a number that is none of them.
PieceKind PieceKindOf(double number);

struct Piece {
  std::string text;
  float score = 0;
  PieceKind kind = PieceKind::kUnused;
  // Whether an added token swallows the white space beside it.
  bool strips_left = false;
  bool strips_right = false;

  bool control() const { return kind == PieceKind::kControl || kind == PieceKind::kUnknown; }
  bool added() const { return control() || kind == PieceKind::kUserDefined; }
};

// Each token's piece of text, and the reverse.
class Vocabulary {
 public:
  // Some files call the tokens that mark turns user-defined. Here they become control tokens.
  explicit Vocabulary(std::vector<Piece> pieces);
  Vocabulary(Vocabulary&&) = default;
  Vocabulary& operator=(Vocabulary&&) = default;

  const std::vector<Piece>& pieces() const { return pieces_; }
  bool Contains(int64_t token) const { return token >= 0 && token < std::ssize(pieces_); }
  const Piece& operator[](Token token) const { return pieces_[token]; }

  std::optional<Token> Find(std::string_view text) const;
  // Only among the tokens that plain text may become.
  std::optional<Token> FindOrdinary(std::string_view text) const;

 private:
  std::vector<Piece> pieces_;
  std::unordered_map<std::string_view, Token> tokens_;  // Points into pieces_.
};

// Turns a word, or a text that is not split into words, into tokens. Any thread may call it.
class WordEncoder {
 public:
  virtual ~WordEncoder() = default;
  virtual void Encode(const Vocabulary& vocabulary, std::string_view word,
                      std::vector<Token>& tokens) const = 0;
};

}  // namespace circlet::llm
