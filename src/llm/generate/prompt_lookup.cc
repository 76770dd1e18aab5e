#include "llm/generate/prompt_lookup.h"

namespace circlet::llm {
namespace {

// Passes then have 8 or 4 rows: few shapes to plan, and whole tiles for the kernels.
struct Bet {
  size_t match;
  size_t guesses;
};
constexpr Bet kBets[] = {{.match = 6, .guesses = 7}, {.match = 3, .guesses = 3}};

}  // namespace

std::vector<Token> GuessContinuation(std::span<const Token> text, size_t most) {
  size_t longest = 0;
  size_t source = 0;
  for (size_t end = text.size(); end-- > 1 && longest < kBets[0].match;) {
    size_t match = 0;
    while (match < end && match < kBets[0].match &&
           text[end - 1 - match] == text[text.size() - 1 - match]) {
      ++match;
    }
    if (match > longest) {
      longest = match;
      source = end;
    }
  }
  std::vector<Token> guesses;
  for (const Bet& bet : kBets) {
    if (longest < bet.match || bet.guesses > most) continue;
    // A match near the end is a period, which goes on repeating.
    for (size_t i = 0; i < bet.guesses; ++i) {
      guesses.push_back(text[source + i % (text.size() - source)]);
    }
    break;
  }
  return guesses;
}

}  // namespace circlet::llm
