#pragma once

// Byte-pair encoding: starting from single characters, keep joining the best pair of neighbours,
// the leftmost first. A heap of pairs makes that n log n in a word's length.

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "llm/text/vocabulary.h"

namespace circlet::llm {

class Bpe final : public WordEncoder {
 public:
  struct Options {
    // The best pair is that whose union has the highest score, not the earliest merge.
    bool by_score = false;
    bool whole_words = false;  // A word that is a token is taken as it is.
    // A character that has no token becomes <0xNN> tokens, or else `unknown`, or else nothing.
    bool byte_fallback = false;
    std::optional<Token> unknown;
  };

  explicit Bpe(const Options& options) : options_(options) {}

  // In order of preference.
  void AddMerge(const Vocabulary& vocabulary, std::string_view left, std::string_view right);
  void AddMerge(const Vocabulary& vocabulary, std::string_view both);  // "left right"

  void Encode(const Vocabulary& vocabulary, std::string_view word,
              std::vector<Token>& tokens) const override;

 private:
  struct Symbol;
  struct Merge {
    float cost;
    Token result;
  };

  std::vector<Symbol> Characters(const Vocabulary& vocabulary, std::string_view word) const;
  std::optional<Merge> MergeOf(const Vocabulary& vocabulary, const Symbol& left,
                               const Symbol& right) const;
  void EncodeMissing(const Vocabulary& vocabulary, std::string_view character,
                     std::vector<Token>& tokens) const;

  Options options_;
  std::unordered_map<uint64_t, Merge> merges_;  // By the pair of tokens.
};

}  // namespace circlet::llm
