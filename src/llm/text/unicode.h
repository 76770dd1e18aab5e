#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace circlet::llm {

// SentencePiece's stand-in for a space, U+2581.
inline constexpr std::string_view kSpaceMark = "▁";

// The bytes in the first character of a text that is not empty; 0 if they are not UTF-8.
size_t CharacterLength(std::string_view text);
// The length of the longest beginning that is UTF-8.
size_t ValidLength(std::string_view text);

// Takes the whole characters from the front of `bytes`, with U+FFFD for what is malformed. Unless
// `at_end`, a character that later bytes may complete stays behind.
std::string TakeCharacters(std::string& bytes, bool at_end);

std::string ComposeNfc(std::string_view text);

// Without Unicode's white space at that end.
std::string_view StripLeft(std::string_view text);
std::string_view StripRight(std::string_view text);

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

// Byte-level vocabularies spell each byte as a visible character.
std::string SpellBytes(std::string_view bytes);
std::string UnspellBytes(std::string_view spelled);

}  // namespace circlet::llm
