#include "llm/generate/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace circlet::llm {
namespace {

constexpr float kMaxSetting = 100;

float InRange(std::string_view name, float value, float least, float most) {
  RequireArgument(value >= least && value <= most, "{} is {}, not from {} to {}", name, value,
                  least, most);
  return value;
}

Token Likeliest(std::span<const float> logits) {
  Token best = 0;
  float highest = -std::numeric_limits<float>::infinity();
  for (Token token = 0; const float logit : logits) {
    if (!(logit <= highest)) [[unlikely]] {
      highest = logit;
      best = token;
      if (std::isnan(logit)) break;
    }
    ++token;
  }
  RequireValue(std::isfinite(highest), "the model gave a logit of {}: its weights may be damaged",
               highest);
  return best;
}

}  // namespace

Sampler::Sampler(const Sampling& asked, const Sampling& recommended, std::span<const Token> prompt)
    : temperature_(asked.temperature.value_or(recommended.temperature.value_or(0))),
      top_k_(asked.top_k.value_or(std::max(recommended.top_k.value_or(0), 0))),
      top_p_(asked.top_p.value_or(recommended.top_p.value_or(1))),
      min_p_(asked.min_p.value_or(recommended.min_p.value_or(0))),
      repetition_penalty_(
          asked.repetition_penalty.value_or(recommended.repetition_penalty.value_or(1))),
      presence_penalty_(asked.presence_penalty),
      frequency_penalty_(asked.frequency_penalty),
      random_(asked.seed ? *asked.seed : std::random_device()()) {
  InRange("temperature", temperature_, 0, kMaxSetting);
  InRange("top_p", top_p_, 0, 1);
  InRange("min_p", min_p_, 0, 1);
  InRange("repetition_penalty", repetition_penalty_, 1 / kMaxSetting, kMaxSetting);
  InRange("presence_penalty", presence_penalty_, -kMaxSetting, kMaxSetting);
  InRange("frequency_penalty", frequency_penalty_, -kMaxSetting, kMaxSetting);
  RequireArgument(top_k_ >= 0, "top_k is {}, which is negative", top_k_);
  if (repetition_penalty_ == 1) return;
  for (const Token token : prompt) counts_[token] = 0;
}

void Sampler::Penalize(std::span<float> logits) const {
  for (const auto& [token, count] : counts_) {
    float& logit = logits[token];
    logit = logit > 0 ? logit / repetition_penalty_ : logit * repetition_penalty_;
    if (count > 0) logit -= presence_penalty_ + static_cast<float>(count) * frequency_penalty_;
  }
}

// Applies top-k and top-p.
void Sampler::KeepLikeliest() {
  const auto likelier = [](const Candidate& a, const Candidate& b) {
    return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
  };
  if (top_k_ > 0 && top_k_ < std::ssize(candidates_)) {
    std::ranges::partial_sort(candidates_, candidates_.begin() + top_k_, likelier);
    candidates_.resize(top_k_);
  }
  if (top_p_ == 1) return;
  double total = 0;
  for (const Candidate& candidate : candidates_) total += candidate.weight;
  // All of these together weigh less than what top-p cuts off, so they need no sorting.
  const double negligible = total * (1 - top_p_) / static_cast<double>(candidates_.size() + 1);
  std::erase_if(candidates_, [&](const Candidate& each) { return each.weight < negligible; });
  std::ranges::sort(candidates_, likelier);
  size_t kept = 1;
  for (double sum = candidates_[0].weight; kept < candidates_.size() && sum < total * top_p_;) {
    sum += candidates_[kept++].weight;
  }
  candidates_.resize(kept);
}

Token Sampler::Draw(std::span<const float> logits, float highest) {
  candidates_.clear();
  for (Token token = 0; const float logit : logits) {
    candidates_.push_back({std::exp((logit - highest) / temperature_), token++});
  }
  KeepLikeliest();
  // The likeliest token weighs 1.
  std::erase_if(candidates_,
                [&](const Candidate& each) { return each.weight < min_p_ || each.weight == 0; });
  double total = 0;
  for (const Candidate& candidate : candidates_) total += candidate.weight;
  // Not by a distribution of the standard library, whose results differ between its versions.
  double left = total * static_cast<double>(random_() >> 11) * 0x1p-53;
  for (const Candidate& candidate : candidates_) {
    left -= candidate.weight;
    if (left < 0) return candidate.token;
  }
  return candidates_.back().token;
}

Token Sampler::Choose(std::span<float> logits) {
  Penalize(logits);
  Token token = Likeliest(logits);
  if (temperature_ > 0) token = Draw(logits, logits[token]);
  ++counts_[token];
  return token;
}

}  // namespace circlet::llm
