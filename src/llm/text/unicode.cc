#include "llm/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "base/error.h"

namespace circlet::llm {
namespace {

struct Character {
  int32_t code = -1;
  size_t length = 0;  // 0 if it is malformed.
};

const uint8_t* Unsigned(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

Character First(std::string_view text) {
  Character first;
  const auto length = utf8proc_iterate(Unsigned(text), std::ssize(text), &first.code);
  return length > 0 ? Character{first.code, static_cast<size_t>(length)} : Character{};
}

bool IsContinuation(char byte) { return (byte & 0xc0) == 0x80; }

// How many bytes at the front of a malformed text could begin a character.
size_t IncompleteLength(std::string_view text) {
  for (size_t length = std::min<size_t>(text.size(), 3); length > 0; --length) {
    // Every valid beginning can go on with one of these.
    for (const std::string_view rest : {"\x80\x80\x80", "\xa0\x80\x80"}) {
      if (CharacterLength(std::string(text.substr(0, length)).append(rest)) > length) return length;
    }
  }
  return 0;
}

bool IsWhiteSpace(int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return (code >= '\t' && code <= '\r') || code == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
         category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

// GPT-2's alphabet: a visible byte is its own code point, and the others follow 255 in order.
constexpr std::array<int16_t, 256> kCodeOfByte = [] {
  std::array<int16_t, 256> codes{};
  int16_t next = 256;
  for (int16_t byte = 0; byte < 256; ++byte) {
    const bool visible = (byte >= 33 && byte <= 126) || (byte >= 161 && byte != 173);
    codes[byte] = visible ? byte : next++;
  }
  return codes;
}();

}  // namespace

size_t CharacterLength(std::string_view text) { return First(text).length; }

size_t ValidLength(std::string_view text) {
  size_t valid = 0;
  while (const size_t length = CharacterLength(text.substr(valid))) valid += length;
  return valid;
}

std::string TakeCharacters(std::string& bytes, bool at_end) {
  std::string text;
  std::string_view rest = bytes;
  while (true) {
    const size_t valid = ValidLength(rest);
    text += rest.substr(0, valid);
    rest.remove_prefix(valid);
    const size_t incomplete = IncompleteLength(rest);
    if (rest.empty() || (incomplete == rest.size() && !at_end)) break;
    text += "\ufffd";
    rest.remove_prefix(std::max<size_t>(incomplete, 1));
  }
  bytes.erase(0, bytes.size() - rest.size());
  return text;
}

std::string ComposeNfc(std::string_view text) {
  uint8_t* composed = nullptr;
  const auto length = utf8proc_map(Unsigned(text), std::ssize(text), &composed,
                                   utf8proc_option_t(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(composed, std::free);
  RequireArgument(length >= 0, "the text cannot be normalized: {}", utf8proc_errmsg(length));
  return {reinterpret_cast<const char*>(composed), static_cast<size_t>(length)};
}

std::string_view StripLeft(std::string_view text) {
  while (IsWhiteSpace(First(text).code)) text.remove_prefix(CharacterLength(text));
  return text;
}

std::string_view StripRight(std::string_view text) {
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while (last > 0 && IsContinuation(text[last])) --last;
    if (!IsWhiteSpace(First(text.substr(last)).code)) break;
    text = text.substr(0, last);
  }
  return text;
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string SpellBytes(std::string_view bytes) {
  std::string spelled;
  for (const uint8_t byte : bytes) {
    std::array<uint8_t, 4> encoded{};
    spelled.append(encoded.begin(),
                   encoded.begin() + utf8proc_encode_char(kCodeOfByte[byte], encoded.data()));
  }
  return spelled;
}

std::string UnspellBytes(std::string_view spelled) {
  std::string bytes;
  for (std::string_view rest = spelled; !rest.empty();) {
    const Character first = First(rest);
    const auto* byte = std::ranges::find(kCodeOfByte, first.code);
    if (byte == kCodeOfByte.end()) return std::string(spelled);  // It is plain text.
    bytes += static_cast<char>(byte - kCodeOfByte.begin());
    rest.remove_prefix(first.length);
  }
  return bytes;
}

}  // namespace circlet::llm
