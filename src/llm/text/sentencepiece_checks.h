#pragma once

// SentencePiece trusts parts of a model, and reads out of bounds if they are damaged.

#include <string_view>

#include "llm/text/vocabulary.h"

namespace circlet::llm {

void CheckPieces(const Vocabulary& vocabulary);

// A normalizer's `precompiled_charsmap`.
void CheckCharacterMap(std::string_view map);

}  // namespace circlet::llm
