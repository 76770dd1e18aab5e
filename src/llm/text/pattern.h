#pragma once

#include <memory>
#include <string_view>

#include "base/function.h"

struct pcre2_real_code_8;

namespace circlet::llm {

// The regular expression by which GPT-2 splits a text into words.
inline constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// A regular expression as tokenizer.json spells it.
class Pattern {
 public:
  explicit Pattern(std::string_view expression);

  // Visits the matches and the text between them, in order. `text` must be UTF-8.
  void Split(std::string_view text, FunctionRef<void(std::string_view)> visit) const;

 private:
  std::unique_ptr<pcre2_real_code_8, void (*)(pcre2_real_code_8*)> code_;
};

}  // namespace circlet::llm
