// Times a language model as llama-bench does: on random tokens, with no sampling or speculation.
// Each test starts from a cache that holds `depth` tokens, and a rate is the mean over the runs.

#include <random>

#include "base/machine.h"
#include "base/stopwatch.h"
#include "circlet/error.h"
#include "commands.h"
#include "common/json.h"
#include "common/print.h"
#include "language.h"

namespace circlet::cli {
namespace {

constexpr int kDefaultRuns = 5;

class Workload {
 public:
  Workload(const llm::LanguageModel& model, size_t depth)
      : generator_(model), vocabulary_(model.vocabulary_size()), depth_(depth) {
    if (depth > 0) Feed(depth);
  }

  // Tokens a second, when `count` tokens come `at_once` at a time.
  double Rate(size_t count, size_t at_once) {
    tokens_.resize(depth_);
    const Stopwatch stopwatch;
    for (size_t fed = 0; fed < count; fed += at_once) Feed(at_once);
    return 1000 * static_cast<double>(count) / stopwatch.ms();
  }

 private:
  void Feed(size_t count) {
    const size_t first = tokens_.size();
    while (tokens_.size() < first + count) tokens_.push_back(TokenOf(random_()));
    // Unlike the last call's first token, so that nothing of that call is reused.
    tokens_[first] = TokenOf(calls_++);
    generator_.NextLogits(tokens_);
  }

  llm::Token TokenOf(size_t number) const { return static_cast<llm::Token>(number % vocabulary_); }

  llm::Generator generator_;
  size_t vocabulary_;
  size_t depth_;
  std::vector<llm::Token> tokens_;
  std::mt19937 random_;
  size_t calls_ = 0;
};

double MeanRate(Workload& workload, int runs, size_t count, size_t at_once) {
  workload.Rate(at_once, at_once);  // To warm up.
  double sum = 0;
  for (int run = 0; run < runs; ++run) sum += workload.Rate(count, at_once);
  return sum / runs;
}

}  // namespace

void BenchLanguageModel(const Arguments& arguments) {
  const LanguageArguments& language = arguments.language;
  const int runs = arguments.runs > 0 ? arguments.runs : kDefaultRuns;
  const Stopwatch loading;
  const llm::LanguageModel model = LoadLanguageModel(arguments);
  const double load_ms = loading.ms();
  const int64_t needed = language.depth + std::max(language.prompt_tokens, language.new_tokens);
  if (needed > model.context_length()) {
    throw Error(ErrorCode::kInvalidArgument,
                Format("the test needs {} tokens, but the context holds {}", needed,
                       model.context_length()));
  }

  Workload workload(model, language.depth);
  Json report = {{"model", arguments.model},
                 {"runs", runs},
                 {"threads", model.threads()},
                 {"depth", language.depth},
                 {"prompt_tokens", language.prompt_tokens},
                 {"new_tokens", language.new_tokens},
                 {"load_ms", load_ms}};
  if (const int64_t count = language.prompt_tokens) {
    report["prefill_tokens_per_s"] = MeanRate(workload, runs, count, count);
  }
  if (const int64_t count = language.new_tokens) {
    report["decode_tokens_per_s"] = MeanRate(workload, runs, count, 1);
  }
  report["peak_rss_bytes"] = ProcessKibibytes("status", "VmHWM:") * 1024;
  if (arguments.json) return PrintJson(report);

  Table table;
  for (const auto& [key, value] : report.items()) {
    table.push_back({key, value.is_string()         ? value.get<std::string>()
                          : value.is_number_float() ? Format("{:.1f}", value.get<double>())
                                                    : value.dump()});
  }
  PrintTable(table);
}

}  // namespace circlet::cli
