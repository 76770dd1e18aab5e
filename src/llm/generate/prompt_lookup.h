#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "circlet/llm.h"

namespace circlet::llm {

// Guesses at most `most` tokens to follow a text: those that followed the longest earlier
// occurrence of its end. The longer that match, the more it dares.
std::vector<Token> GuessContinuation(std::span<const Token> text, size_t most);

}  // namespace circlet::llm
