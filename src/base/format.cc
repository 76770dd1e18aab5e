#define FMT_HEADER_ONLY
// We use neither locales nor long double, and small builds feel their code.
#define FMT_STATIC_THOUSANDS_SEPARATOR ','
#define FMT_USE_LONG_DOUBLE 0
#include "base/format.h"

#include <fmt/format.h>

namespace circlet {
namespace {

// The length of the printable UTF-8 character that `text` starts with, or 0.
size_t PrintableLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // These bounds leave out C1 controls, overlong forms, surrogates and values past U+10FFFF.
  const int low = lead == 0xc2 || lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const int high = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < low || byte(1) > high) return 0;
  for (size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

}  // namespace

std::string detail::FormatErased(fmt::string_view format, fmt::format_args arguments) {
  return fmt::vformat(format, arguments);
}

std::string ToString(std::span<const int64_t> values) { return "[" + Join(values, ",") + "]"; }

std::string Printable(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const size_t length = PrintableLength(text);
    if (length == 0) line += Format("\\x{:02x}", static_cast<uint8_t>(text[0]));
    line += text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return line;
}

}  // namespace circlet
