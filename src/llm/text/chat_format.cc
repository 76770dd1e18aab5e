#include "llm/text/chat_format.h"

#include <array>
#include <ctime>

#include "base/error.h"
#include "llm/text/unicode.h"

namespace circlet::llm {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool Contains(std::string_view text, std::string_view part) { return text.find(part) != kNowhere; }

// A format whose turns differ only in the role's name.
ChatFormat WithRoles(std::string_view before_role, std::string_view after_role,
                     std::string_view suffix) {
  const auto turn = [&](std::string_view role) {
    return ChatFormat::Turn{Format("{}{}{}", before_role, role, after_role), std::string(suffix)};
  };
  return {.system = turn("system"), .user = turn("user"), .assistant = turn("assistant")};
}

// The text of a system turn that the template spells out whole, in one string.
std::optional<std::string> LiteralTurn(std::string_view jinja, const ChatFormat::Turn& turn) {
  const std::string_view suffix = StripRight(turn.suffix);
  for (size_t at = jinja.find(turn.prefix); at != kNowhere; at = jinja.find(turn.prefix, at)) {
    at += turn.prefix.size();
    const size_t end = jinja.find_first_of("'\"{<", at);
    if (end != kNowhere && jinja.substr(end).starts_with(suffix)) {
      return std::string(jinja.substr(at, end - at));
    }
  }
  return std::nullopt;
}

ChatFormat ChatMl(std::string_view jinja) {
  ChatFormat format = WithRoles("<|im_start|>", "\n", "<|im_end|>\n");
  format.default_system = LiteralTurn(jinja, *format.system);
  format.drops_reasoning = Contains(jinja, "split('</think>')");
  if (Contains(jinja, "assistant\n<think>\n'")) format.answer_preamble = "<think>\n";
  return format;
}

std::string Today() {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%d %b %Y", localtime_r(&now, &local));
  return text.data();
}

ChatFormat Llama3(std::string_view jinja) {
  ChatFormat format = WithRoles("<|start_header_id|>", "<|end_header_id|>\n\n", "<|eot_id|>");
  format.trims = true;
  if (Contains(jinja, "Cutting Knowledge Date: December 2023")) {
    format.default_system = "";
    format.system_preamble = Format("Cutting Knowledge Date: December 2023\nToday Date: {}\n\n",
                                    Contains(jinja, "strftime_now") ? Today() : "26 Jul 2024");
  }
  return format;
}

ChatFormat Gemma() {
  return {.user = {"<start_of_turn>user\n", "<end_of_turn>\n"},
          .assistant = {"<start_of_turn>model\n", "<end_of_turn>\n"},
          .trims = true};
}

std::string_view WithoutReasoning(std::string_view answer) {
  constexpr std::string_view kEnd = "</think>";
  const size_t end = answer.rfind(kEnd);
  if (end == kNowhere) return answer;
  answer.remove_prefix(end + kEnd.size());
  while (answer.starts_with('\n')) answer.remove_prefix(1);
  return answer;
}

}  // namespace

std::optional<ChatFormat> RecognizeChatFormat(std::string_view source, const Tokenizer& tokenizer) {
  const std::string jinja = ReplaceAll(source, "\\n", "\n");
  const auto uses = [&](std::string_view marker) {
    return jinja.empty() ? tokenizer.vocabulary().Find(marker).has_value()
                         : Contains(jinja, marker);
  };
  std::optional<ChatFormat> format;
  if (uses("<|im_sep|>")) {
    format = WithRoles("<|im_start|>", "<|im_sep|>", "<|im_end|>");
  } else if (uses("<|im_start|>")) {
    // One that writes the date or metadata composes a system turn of its own, as SmolLM3's does.
    if (!Contains(jinja, "strftime_now") && !Contains(jinja, "## Metadata")) format = ChatMl(jinja);
  } else if (uses("<|start_header_id|>")) {
    format = Llama3(jinja);
  } else if (uses("<start_of_turn>")) {
    format = Gemma();
  } else if (uses("<|assistant|>") && uses("<|end|>")) {
    const bool breaks_lines = jinja.empty() || uses("<|assistant|>\n");
    format = breaks_lines ? WithRoles("<|", "|>\n", "<|end|>\n") : WithRoles("<|", "|>", "<|end|>");
  } else if (uses("<|user|>\n") && uses("eos_token") && tokenizer.end()) {
    format = WithRoles("<|", "|>\n", tokenizer.vocabulary()[*tokenizer.end()].text + "\n");
  }
  if (format && !jinja.empty()) {
    const std::optional<Token> start = tokenizer.start();
    format->adds_start = false;
    if (start && uses("bos_token")) format->opening = tokenizer.vocabulary()[*start].text;
  }
  return format;
}

std::vector<Token> ChatPrompt(const ChatFormat& format, const Tokenizer& tokenizer,
                              std::span<const Message> messages) {
  RequireArgument(!messages.empty(), "there are no messages");
  std::vector<TextSpan> spans = {{format.opening, true}};
  const auto add_turn = [&](const ChatFormat::Turn& turn, std::vector<TextSpan>& content) {
    spans.push_back({turn.prefix, true});
    spans.insert(spans.end(), content.begin(), content.end());
    spans.push_back({turn.suffix, true});
    content.clear();
  };

  std::vector<TextSpan> content = {{format.system_preamble}};
  if (format.default_system && messages[0].role != "system") {
    content.push_back({*format.default_system});
    add_turn(*format.system, content);
  }
  for (const auto& [role, text] : messages) {
    RequireArgument(role == "system" || role == "user" || role == "assistant",
                    "the role '{:.100}' is not system, user or assistant", role);
    if (role == "system" && !format.system) {
      content.insert(content.end(), {{text}, {"\n\n"}});
      continue;
    }
    const std::string_view kept =
        role == "assistant" && format.drops_reasoning ? WithoutReasoning(text) : text;
    content.push_back({format.trims ? StripRight(StripLeft(kept)) : kept});
    add_turn(role == "system" ? *format.system
             : role == "user" ? format.user
                              : format.assistant,
             content);
  }
  RequireArgument(content.empty(), "this model needs a user's message after a system message");
  spans.insert(spans.end(), {{format.assistant.prefix, true}, {format.answer_preamble, true}});
  return tokenizer.Encode(spans, format.adds_start);
}

std::vector<Token> EndOfTurnTokens(const Vocabulary& vocabulary) {
  std::vector<Token> tokens;
  for (const std::string_view text : {"<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end|>",
                                      "<end_of_turn>", "<|endoftext|>", "<|end_of_text|>"}) {
    const std::optional<Token> token = vocabulary.Find(text);
    if (token && vocabulary[*token].control()) tokens.push_back(*token);
  }
  return tokens;
}

}  // namespace circlet::llm
