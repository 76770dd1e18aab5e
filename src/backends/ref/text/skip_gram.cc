#include <algorithm>

#include "backends/ref/registry.h"
#include "backends/ref/text/workspace.h"
#include "graph/strings.h"
#include "ops/text/text.h"

namespace circlet::ref {
namespace {

constexpr std::string_view kSpaces = " \t\n\v\f\r";

class SkipGrams {
 public:
  SkipGrams(const SkipGram& op, const BoundNode& node, PlanBuilder& builder)
      : op_(op),
        input_(builder.Read(node.Input(0))),
        output_(&builder.WriteDynamic(node.Output())) {}

  void operator()(StepContext& context) {
    Split(StringAt(input_.data(), 0));
    int64_t count = 0;
    uint64_t text_bytes = 0;
    size_t bytes = StringTensorBytes(0, 0);
    // Grams can be exponentially many, so the size is checked as it grows.
    ForEachGram([&](std::string_view gram) {
      context.CheckInterrupt();
      bytes = StringTensorBytes(++count, text_bytes += gram.size());
    });
    StringWriter writer(output_->Resize({count}, bytes), count);
    ForEachGram([&](std::string_view gram) { writer.Append(gram); });
  }

 private:
  void Split(std::string_view text) {
    auto* words = word_room_.Room<std::string_view>(text.size() / 2 + 1);
    size_t count = 0;
    for (size_t begin = text.find_first_not_of(kSpaces); begin < text.size();) {
      const size_t end = std::min(text.find_first_of(kSpaces, begin), text.size());
      words[count++] = text.substr(begin, end - begin);
      begin = text.find_first_not_of(kSpaces, end);
    }
    words_ = {words, count};
    gram_ = gram_room_.Room<char>(text.size() + 1);
  }

  std::string_view Joined(std::span<const int64_t> chosen) const {
    char* end = gram_;
    for (const int64_t word : chosen) {
      end = std::copy(words_[word].begin(), words_[word].end(), end);
      *end++ = ' ';
    }
    return {gram_, static_cast<size_t>(end - gram_ - 1)};
  }

  // Depth first, as TFLite orders them: a gram comes after all those that extend it.
  void ForEachGram(FunctionRef<void(std::string_view)> visit) {
    const int64_t words = std::ssize(words_);
    if (words < op_.ngram_size) return;
    auto* chosen = choice_room_.Room<int64_t>(op_.ngram_size);
    int64_t length = 0;
    for (int64_t next = 0;;) {
      const int64_t needed = op_.include_all_ngrams ? 1 : op_.ngram_size - length;
      if (length < op_.ngram_size && next + needed <= words &&
          (length == 0 || next - chosen[length - 1] - 1 <= op_.max_skip_size)) {
        chosen[length++] = next++;
        continue;
      }
      if (length == 0) return;
      if (op_.include_all_ngrams || length == op_.ngram_size)
        visit(Joined(std::span(chosen, length)));
      next = chosen[--length] + 1;
    }
  }

  SkipGram op_;
  Buffer input_;
  DynamicTensor* output_;
  Workspace word_room_, gram_room_, choice_room_;
  std::span<const std::string_view> words_;
  char* gram_ = nullptr;
};

void BuildSkipGram(const SkipGram& op, const BoundNode& node, PlanBuilder& builder) {
  builder.AddStep(node, SkipGrams(op, node, builder));
}

}  // namespace

void RegisterSkipGramKernels(KernelRegistry& registry) {
  registry.Add<SkipGram, BuildSkipGram>(DataType::kString);
}

}  // namespace circlet::ref
