#include "llm/text/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <new>
#include <string>

#include "base/error.h"

namespace circlet::llm {
namespace {

std::string ErrorText(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

// PCRE2's \s also takes U+180E, which is no longer white space in Unicode.
std::string WithUnicodeWhiteSpace(std::string_view expression) {
  std::string result;
  while (!expression.empty()) {
    const std::string_view item = expression.substr(0, expression[0] == '\\' ? 2 : 1);
    result += item == "\\s" ? "\\p{White_Space}" : item == "\\S" ? "\\P{White_Space}" : item;
    expression.remove_prefix(item.size());
  }
  return result;
}

}  // namespace

Pattern::Pattern(std::string_view expression) : code_(nullptr, pcre2_code_free) {
  const std::string source = WithUnicodeWhiteSpace(expression);
  int error = 0;
  PCRE2_SIZE offset = 0;
  code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(),
                            PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &offset,
                            nullptr));
  if (!code_) Fail(ErrorCode::kInvalidModel, "pattern '{:.100}': {}", expression, ErrorText(error));
  pcre2_jit_compile(code_.get(), PCRE2_JIT_COMPLETE);  // Where it fails, PCRE2 interprets.
}

void Pattern::Split(std::string_view text, FunctionRef<void(std::string_view)> visit) const {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (!match) throw std::bad_alloc();
  size_t done = 0;
  while (done < text.size()) {
    const int result =
        pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), done,
                    PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) return visit(text.substr(done));
    if (result < 0) Fail(ErrorCode::kRunFailed, "the text cannot be split: {}", ErrorText(result));
    const PCRE2_SIZE* range = pcre2_get_ovector_pointer(match.get());
    Require(range[0] >= done && range[1] > range[0], "the tokenizer's pattern does not advance");
    if (range[0] > done) visit(text.substr(done, range[0] - done));
    visit(text.substr(range[0], range[1] - range[0]));
    done = range[1];
  }
}

}  // namespace circlet::llm
