#include "llm/text/bpe.h"

#include <functional>
#include <queue>
#include <string>
#include <tuple>

#include "base/error.h"
#include "llm/text/unicode.h"

namespace circlet::llm {
namespace {

constexpr int kNone = -1;

uint64_t KeyOf(Token left, Token right) {
  return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
}

}  // namespace

// A link in the word's list. One that was joined to its left neighbour has no text.
struct Bpe::Symbol {
  std::string_view text;
  Token token;
  int previous;
  int next;
};

void Bpe::AddMerge(const Vocabulary& vocabulary, std::string_view left, std::string_view right) {
  const std::optional<Token> first = vocabulary.FindOrdinary(left);
  const std::optional<Token> second = vocabulary.FindOrdinary(right);
  const std::optional<Token> result = vocabulary.FindOrdinary(std::string(left).append(right));
  // No merge may lead from plain text to a control token.
  if (!first || !second || !result) return;
  merges_.emplace(KeyOf(*first, *second), Merge{static_cast<float>(merges_.size()), *result});
}

void Bpe::AddMerge(const Vocabulary& vocabulary, std::string_view both) {
  const size_t space = both.find(' ', 1);
  Require(space != std::string_view::npos, "the merge '{:.100}' is not a pair", both);
  AddMerge(vocabulary, both.substr(0, space), both.substr(space + 1));
}

std::vector<Bpe::Symbol> Bpe::Characters(const Vocabulary& vocabulary,
                                         std::string_view word) const {
  const bool keeps_missing = options_.by_score || options_.byte_fallback || options_.unknown;
  std::vector<Symbol> symbols;
  while (const size_t length = CharacterLength(word)) {
    const std::string_view character = word.substr(0, length);
    const Token token = vocabulary.FindOrdinary(character).value_or(kNone);
    const auto index = static_cast<int>(symbols.size());
    if (token != kNone || keeps_missing)
      symbols.push_back({character, token, index - 1, index + 1});
    word.remove_prefix(length);
  }
  if (!symbols.empty()) symbols.back().next = kNone;
  return symbols;
}

std::optional<Bpe::Merge> Bpe::MergeOf(const Vocabulary& vocabulary, const Symbol& left,
                                       const Symbol& right) const {
  if (options_.by_score) {
    const auto result = vocabulary.FindOrdinary({left.text.begin(), right.text.end()});
    if (!result) return std::nullopt;
    return Merge{-vocabulary[*result].score, *result};
  }
  const auto merge = merges_.find(KeyOf(left.token, right.token));
  return merge == merges_.end() ? std::nullopt : std::optional(merge->second);
}

void Bpe::EncodeMissing(const Vocabulary& vocabulary, std::string_view character,
                        std::vector<Token>& tokens) const {
  for (const uint8_t byte : character) {
    const auto token =
        options_.byte_fallback ? vocabulary.Find(Format("<0x{:02X}>", byte)) : std::nullopt;
    if (token) {
      tokens.push_back(*token);
    } else if (options_.unknown && (tokens.empty() || tokens.back() != options_.unknown)) {
      tokens.push_back(*options_.unknown);
    }
  }
}

void Bpe::Encode(const Vocabulary& vocabulary, std::string_view word,
                 std::vector<Token>& tokens) const {
  if (options_.whole_words) {
    if (const auto token = vocabulary.FindOrdinary(word)) return tokens.push_back(*token);
  }
  std::vector<Symbol> symbols = Characters(vocabulary, word);

  // The cost, the left symbol, where the right one ends, and the result.
  using Pair = std::tuple<float, int, const char*, Token>;
  std::priority_queue<Pair, std::vector<Pair>, std::greater<>> pairs;
  const auto consider = [&](int left) {
    if (left == kNone || symbols[left].next == kNone) return;
    const Symbol& right = symbols[symbols[left].next];
    if (const auto merge = MergeOf(vocabulary, symbols[left], right)) {
      pairs.emplace(merge->cost, left, right.text.end(), merge->result);
    }
  };
  for (int left = 0; left < std::ssize(symbols); ++left) consider(left);

  while (!pairs.empty()) {
    const auto [cost, index, end, result] = pairs.top();
    pairs.pop();
    Symbol& left = symbols[index];
    const bool stale =
        left.text.empty() || left.next == kNone || symbols[left.next].text.end() != end;
    if (stale) continue;
    Symbol& right = symbols[left.next];
    left = {{left.text.begin(), end}, result, left.previous, right.next};
    right.text = {};
    if (left.next != kNone) symbols[left.next].previous = index;
    consider(left.previous);
    consider(index);
  }

  for (const Symbol& symbol : symbols) {
    if (symbol.text.empty()) continue;
    if (symbol.token == kNone) {
      EncodeMissing(vocabulary, symbol.text, tokens);
    } else {
      tokens.push_back(symbol.token);
    }
  }
}

}  // namespace circlet::llm
