#pragma once

// The three ways in which a tokenizer is stored. What they return does not point into its source.

#include <string_view>

#include "llm/text/tokenizer.h"

namespace circlet::llm {

class Gguf;

Tokenizer ReadGgufTokenizer(const Gguf& file);

// Hugging Face's tokenizer.json, with a BPE model.
Tokenizer ReadTokenizerJson(std::string_view text);

// SentencePiece's tokenizer.model. Some are conversions of a `byte_level` vocabulary.
Tokenizer ReadSentencePiece(std::string_view model, bool byte_level = false);

}  // namespace circlet::llm
