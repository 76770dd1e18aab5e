#pragma once

// The protocol buffers in which containers say how to prompt and stop their model.

#include <string_view>

#include "llm/load/loaded_model.h"

namespace circlet::llm {

// These need the model's tokenizer.
void ApplyLlmMetadata(std::string_view message, LoadedModel& model);    // LiteRT-LM's.
void ApplyLlmParameters(std::string_view message, LoadedModel& model);  // MediaPipe's.

// A .task may hold either.
bool IsLlmParameters(std::string_view message);
// Whether LlmParameters says that the SentencePiece model is a byte-level vocabulary.
bool SpellsBytes(std::string_view parameters);

}  // namespace circlet::llm
