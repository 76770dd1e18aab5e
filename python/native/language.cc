#include "language.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "circlet/error.h"
#include "circlet/llm.h"
#include "errors.h"
#include "gil.h"

namespace circlet::python {
namespace {

using llm::LanguageModel;
using Tokens = std::vector<llm::Token>;
template <typename Second>
using Pairs = std::vector<std::pair<std::string, Second>>;
using Unlocked = nb::call_guard<WithoutGil>;

std::string PathOf(const nb::bytes& path) { return {path.c_str(), path.size()}; }

LanguageModel Load(const nb::bytes& path, int threads, int64_t context_length, std::string quantize,
                   const nb::bytes& tokenizer, bool map_file, std::vector<std::string> backends) {
  const std::string name = PathOf(path);
  const llm::LoadOptions options{.compile = {.backends = std::move(backends), .threads = threads},
                                 .context_length = context_length,
                                 .quantize = std::move(quantize),
                                 .tokenizer = PathOf(tokenizer),
                                 .map_file = map_file};
  const WithoutGil released;
  return LanguageModel::Load(name, options);
}

Tokens Tokenize(const LanguageModel& model, const Pairs<bool>& parts, bool add_start) {
  std::vector<llm::TextSpan> spans;
  for (const auto& [text, trusted] : parts) spans.push_back({text, trusted});
  return model.Tokenize(spans, add_start);
}

Tokens ChatPrompt(const LanguageModel& model, const Pairs<std::string>& turns) {
  std::vector<llm::Message> messages;
  for (const auto& [role, content] : turns) messages.push_back({role, content});
  return model.ChatPrompt(messages);
}

nb::list AddedTokens(const LanguageModel& model) {
  nb::list tokens;
  for (const auto& [text, control] : model.added_tokens()) {
    tokens.append(nb::make_tuple(Text(text), control));
  }
  return tokens;
}

// Stops for a signal, or for a Python function, and then raises what either of them raised.
class Generator {
 public:
  explicit Generator(const LanguageModel& model) : generator_(model) {}

  void Logits(const Tokens& tokens, nb::ndarray<float, nb::c_contig, nb::device::cpu> rows) {
    const WithoutGil released;
    generator_.Logits(tokens, {rows.data(), rows.size()}, {.should_stop = SignalRaised});
  }

  void Start(const Tokens& prompt, llm::GenerateOptions options, const llm::Sampling& sampling) {
    options.sampling = sampling;
    options.should_stop = [this] { return ShouldStop(); };
    generator_.Start(prompt, std::move(options));
  }

  std::optional<std::string> Next(nb::handle should_stop) {
    should_stop_ = should_stop;
    const WithoutGil released;
    std::optional<std::string> piece = generator_.Next();
    if (std::exchange(raised_, false)) throw Error(ErrorCode::kCancelled, "interrupted");
    return piece;
  }

  llm::Answer answer() const { return generator_.answer(); }

 private:
  bool ShouldStop() {
    raised_ = SignalRaised();
    if (raised_ || should_stop_.is_none()) return raised_;
    const nb::gil_scoped_acquire gil;
    try {
      return static_cast<bool>(nb::bool_(should_stop_()));
    } catch (const nb::python_error& error) {
      SetAside(error);
      return raised_ = true;
    }
  }

  llm::Generator generator_;
  nb::handle should_stop_;  // During Next.
  bool raised_ = false;
};

void DefineOptions(nb::module_& module) {
  using std::optional;
  nb::class_<llm::Sampling>(module, "Sampling")
      .def(nb::init<optional<float>, optional<int>, optional<float>, optional<float>,
                    optional<float>, float, float, optional<uint64_t>>(),
           nb::arg("temperature") = nb::none(), nb::arg("top_k") = nb::none(),
           nb::arg("top_p") = nb::none(), nb::arg("min_p") = nb::none(),
           nb::arg("repetition_penalty") = nb::none(), nb::arg("presence_penalty") = 0.0f,
           nb::arg("frequency_penalty") = 0.0f, nb::arg("seed") = nb::none());
  nb::class_<llm::GenerateOptions>(module, "GenerateOptions")
      .def(nb::init<>())
      .def_rw("max_tokens", &llm::GenerateOptions::max_tokens)
      .def_rw("stop", &llm::GenerateOptions::stop)
      .def_rw("prompt_lookup", &llm::GenerateOptions::prompt_lookup);
}

}  // namespace

void DefineLanguageModels(nb::module_& module) {
  DefineOptions(module);
  nb::class_<LanguageModel>(module, "LanguageModel")
      .def_static("load", Load)
      .def("context_length", &LanguageModel::context_length)
      .def("vocabulary_size", &LanguageModel::vocabulary_size)
      .def("tokenize", Tokenize, Unlocked())
      .def("detokenize", [](const LanguageModel& model,
                            const Tokens& tokens) { return model.Detokenize(tokens); })
      .def("chat_prompt", ChatPrompt, Unlocked())
      .def("chat_template", [](const LanguageModel& model) { return Text(model.chat_template()); })
      .def("start_token", [](const LanguageModel& model) { return Text(model.start_token()); })
      .def("end_token", [](const LanguageModel& model) { return Text(model.end_token()); })
      .def("added_tokens", AddedTokens);

  nb::class_<llm::Answer>(module, "Answer")
      .def_ro("tokens", &llm::Answer::tokens)
      .def_prop_ro("finish",
                   [](const llm::Answer& answer) { return std::string(ToString(answer.finish)); })
      .def_ro("prompt_tokens", &llm::Answer::prompt_tokens)
      .def_ro("reused_tokens", &llm::Answer::reused_tokens)
      .def_ro("guessed_tokens", &llm::Answer::guessed_tokens);

  nb::class_<Generator>(module, "Generator")
      .def(nb::init<const LanguageModel&>())
      .def("logits", &Generator::Logits)
      .def("start", &Generator::Start)
      .def("next", &Generator::Next, nb::arg("should_stop").none())
      .def("answer", &Generator::answer);
}

}  // namespace circlet::python
