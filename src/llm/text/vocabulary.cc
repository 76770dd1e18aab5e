#include "llm/text/vocabulary.h"

#include <utility>

#include "base/error.h"

namespace circlet::llm {
namespace {

bool MarksTurns(std::string_view text) {
  return (text.starts_with("<|") && text.ends_with("|>")) || text == "<start_of_turn>" ||
         text == "<end_of_turn>" || text == "<s>" || text == "</s>";
}

}  // namespace

PieceKind PieceKindOf(double number) {
  Require(number >= 1 && number <= static_cast<int>(PieceKind::kByte),
          "a token has the unknown type {}", number);
  return static_cast<PieceKind>(static_cast<int>(number));
}

Vocabulary::Vocabulary(std::vector<Piece> pieces) : pieces_(std::move(pieces)) {
  Require(!pieces_.empty() && std::ssize(pieces_) <= kMaxVocabulary,
          "the vocabulary has {} tokens, not 1 to {}", pieces_.size(), kMaxVocabulary);
  tokens_.reserve(pieces_.size());
  for (Token token = 0; Piece & piece : pieces_) {
    if (piece.kind == PieceKind::kUserDefined && MarksTurns(piece.text)) {
      piece.kind = PieceKind::kControl;
    }
    if (piece.kind != PieceKind::kUnused) tokens_.emplace(piece.text, token);
    ++token;
  }
}

std::optional<Token> Vocabulary::Find(std::string_view text) const {
  const auto entry = tokens_.find(text);
  return entry == tokens_.end() ? std::nullopt : std::optional(entry->second);
}

std::optional<Token> Vocabulary::FindOrdinary(std::string_view text) const {
  const std::optional<Token> token = Find(text);
  if (!token) return std::nullopt;
  const Piece& piece = pieces_[*token];
  return piece.control() || piece.kind == PieceKind::kByte ? std::nullopt : token;
}

}  // namespace circlet::llm
