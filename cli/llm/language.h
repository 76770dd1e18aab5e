#pragma once

// What the commands for language models share.

#include <span>
#include <string>

#include "arguments.h"

namespace circlet::cli {

llm::LanguageModel LoadLanguageModel(const Arguments& arguments);

// Generates until the answer ends or Ctrl-C is pressed, and returns the text. With `print`, the
// text goes to standard output as it comes.
std::string Answer(llm::Generator& generator, std::span<const llm::Token> prompt,
                   llm::GenerateOptions options, bool print);

}  // namespace circlet::cli
