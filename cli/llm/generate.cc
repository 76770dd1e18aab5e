#include <csignal>
#include <iostream>
#include <iterator>

#include "base/text.h"
#include "commands.h"
#include "common/json.h"
#include "language.h"

namespace circlet::cli {
namespace {

// A model that is only continuing a text may never end it.
constexpr int64_t kDefaultMaxTokens = 256;

std::string PromptText(const std::string& argument) {
  if (argument != "-") return argument;
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  return std::string(Utf8Contents(input));
}

}  // namespace

void Generate(const Arguments& arguments) {
  const LanguageArguments& language = arguments.language;
  const std::string text = PromptText(language.prompt);
  const llm::LanguageModel model = LoadLanguageModel(arguments);
  std::vector<llm::Message> messages = {{"user", text}};
  if (language.system) messages.insert(messages.begin(), {"system", *language.system});
  const std::vector<llm::Token> prompt =
      language.as_chat ? model.ChatPrompt(messages) : model.Tokenize(text);

  llm::GenerateOptions options = language.generate;
  if (!options.max_tokens && !language.as_chat) options.max_tokens = kDefaultMaxTokens;
  llm::Generator generator(model);
  const std::string written = Answer(generator, prompt, options, /*print=*/!arguments.json);
  const llm::Answer& answer = generator.answer();
  if (arguments.json) {
    PrintJson({{"text", written},
               {"tokens", answer.tokens},
               {"prompt_tokens", answer.prompt_tokens},
               {"guessed_tokens", answer.guessed_tokens},
               {"finish", ToString(answer.finish)}},
              /*indent=*/-1);
  }
  if (answer.finish == llm::Finish::kCancelled) {
    std::fflush(stdout);
    std::raise(SIGINT);  // A script that called us should stop too.
  }
}

}  // namespace circlet::cli
