#include "language.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <utility>

#include "common/print.h"

namespace circlet::cli {
namespace {

// While it lives, Ctrl-C sets a flag and does not end the process.
class Interruption {
 public:
  Interruption() {
    pressed_ = false;
    before_ = std::signal(SIGINT, [](int) { pressed_ = true; });
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() { std::signal(SIGINT, before_); }

  static bool Pressed() { return pressed_; }

 private:
  static inline std::atomic<bool> pressed_ = false;
  void (*before_)(int);
};

// A model must not be able to send commands to the terminal.
std::string ForTerminal(std::string_view text) {
  std::string shown;
  for (size_t at = text.find_first_of("\n\t"); at != text.npos; at = text.find_first_of("\n\t")) {
    shown += Printable(text.substr(0, at)) + text[at];
    text.remove_prefix(at + 1);
  }
  return shown + Printable(text);
}

}  // namespace

llm::LanguageModel LoadLanguageModel(const Arguments& arguments) {
  llm::LoadOptions options = arguments.language.load;
  options.compile = arguments.compile;
  options.map_file = arguments.load.map_file;
  if (!arguments.threads_given) options.compile.threads = 0;
  llm::LanguageModel model = llm::LanguageModel::Load(arguments.model, options);
  for (const std::string& warning : model.warnings()) PrintWarning(warning);
  return model;
}

std::string Answer(llm::Generator& generator, std::span<const llm::Token> prompt,
                   llm::GenerateOptions options, bool print) {
  const Interruption interruption;
  options.should_stop = Interruption::Pressed;
  generator.Start(prompt, std::move(options));
  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  std::string text;
  while (const std::optional<std::string> piece = generator.Next()) {
    text += *piece;
    if (!print) continue;
    const std::string shown = to_terminal ? ForTerminal(*piece) : *piece;
    std::fwrite(shown.data(), 1, shown.size(), stdout);
    if (std::fflush(stdout) != 0) break;
  }
  if (print) std::puts("");
  if (generator.answer().finish == llm::Finish::kContextFull) {
    PrintWarning("the answer ends here because the context is full");
  }
  return text;
}

}  // namespace circlet::cli
