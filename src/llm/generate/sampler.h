#pragma once

// Chooses tokens from logits, in Transformers' order: penalties, temperature, top-k, top-p, min-p.

#include <random>
#include <span>
#include <unordered_map>
#include <vector>

#include "circlet/llm.h"

namespace circlet::llm {

class Sampler {
 public:
  // What `asked` leaves unset comes from `recommended`. Throws for a value out of range.
  Sampler(const Sampling& asked, const Sampling& recommended, std::span<const Token> prompt);

  // Overwrites the logits, and counts the token as part of the answer.
  Token Choose(std::span<float> logits);

 private:
  struct Candidate {
    float weight;
    Token token;
  };

  void Penalize(std::span<float> logits) const;
  void KeepLikeliest();
  Token Draw(std::span<const float> logits, float highest);

  float temperature_;
  int top_k_;
  float top_p_;
  float min_p_;
  float repetition_penalty_;
  float presence_penalty_;
  float frequency_penalty_;
  std::mt19937_64 random_;
  std::unordered_map<Token, int> counts_;  // In the answer; 0 for a token of the prompt alone.
  std::vector<Candidate> candidates_;
};

}  // namespace circlet::llm
