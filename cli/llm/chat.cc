#include <unistd.h>

#include <cstdio>
#include <iostream>

#include "base/text.h"
#include "circlet/error.h"
#include "commands.h"
#include "common/print.h"
#include "language.h"

namespace circlet::cli {
namespace {

// The user's next line that is not blank; nothing at the end of the input.
std::optional<std::string> ReadMessage(bool interactive) {
  while (true) {
    if (interactive) std::fputs("\n> ", stdout);
    std::fflush(stdout);
    std::string line;
    if (!std::getline(std::cin, line)) return std::nullopt;
    if (line.ends_with('\r')) line.pop_back();
    const std::string_view message = Utf8Contents(line);
    if (!Trimmed(message).empty()) return std::string(message);
  }
}

}  // namespace

void Chat(const Arguments& arguments) {
  const llm::LanguageModel model = LoadLanguageModel(arguments);
  llm::Generator generator(model);
  std::vector<llm::Message> opening;
  if (arguments.language.system) opening.push_back({"system", *arguments.language.system});
  std::vector<llm::Message> messages = opening;

  const bool interactive = isatty(STDIN_FILENO) != 0;
  if (interactive) PrintLine("Ctrl-C stops an answer, /reset starts afresh, and Ctrl-D leaves.");
  while (const std::optional<std::string> message = ReadMessage(interactive)) {
    if (*message == "/reset") {
      messages = opening;
      continue;
    }
    messages.push_back({"user", *message});
    try {
      const std::vector<llm::Token> prompt = model.ChatPrompt(messages);
      messages.push_back(
          {"assistant", Answer(generator, prompt, arguments.language.generate, /*print=*/true)});
    } catch (const Error& error) {
      if (!interactive || error.code() != ErrorCode::kInvalidArgument) throw;
      PrintError(error.what());
      messages.pop_back();
    }
  }
  if (interactive) PrintLine("");
}

void Serve(const Arguments&) {
  throw Error(ErrorCode::kUnsupported,
              "serve is part of the Python package: pip install 'circlet[serve]'");
}

}  // namespace circlet::cli
