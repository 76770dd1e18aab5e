#include "base/text.h"

#include <algorithm>

#include "base/error.h"

namespace circlet {

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string_view Utf8Contents(std::string_view file) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  RequireArgument(file.find('\0') == std::string_view::npos,
                  "it is UTF-16 or not text; save it as UTF-8");
  return file.substr(file.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

std::vector<std::string_view> TrimmedLines(std::string_view file) {
  std::vector<std::string_view> lines;
  for (std::string_view rest = Utf8Contents(file); !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    lines.push_back(Trimmed(line));
    rest.remove_prefix(line.size());
    if (rest.starts_with('\r')) rest.remove_prefix(1);
    if (rest.starts_with('\n')) rest.remove_prefix(1);
  }
  return lines;
}

std::string ByteCount(size_t bytes) {
  constexpr size_t kKibibyte = 1 << 10;
  constexpr size_t kMebibyte = 1 << 20;
  if (bytes < kKibibyte) return Counted(bytes, "byte");
  const auto count = static_cast<double>(bytes);
  return bytes < kMebibyte ? Format("{:.1f} KiB", count / kKibibyte)
                           : Format("{:.1f} MiB", count / kMebibyte);
}

std::string Counted(size_t count, std::string_view thing) {
  return Format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

}  // namespace circlet
