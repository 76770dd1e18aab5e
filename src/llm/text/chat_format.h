#pragma once

// How a conversation is written as a prompt. A model's Jinja template is not run here: the markers
// in its text choose a row of a table of the families' formats.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "llm/text/tokenizer.h"

namespace circlet::llm {

struct ChatFormat {
  struct Turn {
    std::string prefix;
    std::string suffix;
  };

  std::string opening;
  std::optional<Turn> system;  // Without one, a system message opens the user's next.
  Turn user;
  Turn assistant;
  std::optional<std::string> default_system;  // For a conversation that opens without one.
  std::string system_preamble;                // Before the first system message.
  std::string answer_preamble;                // Before the answer that the prompt asks for.
  bool adds_start = true;                     // If the tokenizer does.
  bool trims = false;                         // Messages lose the white space around them.
  bool drops_reasoning = false;               // Earlier answers lose all up to </think>.
};

// Nothing if the format is not in the table. Without a template, the vocabulary decides.
std::optional<ChatFormat> RecognizeChatFormat(std::string_view jinja, const Tokenizer& tokenizer);

std::vector<Token> ChatPrompt(const ChatFormat& format, const Tokenizer& tokenizer,
                              std::span<const Message> messages);

// The control tokens with which the known formats end a turn or a text.
std::vector<Token> EndOfTurnTokens(const Vocabulary& vocabulary);

}  // namespace circlet::llm
