#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace circlet {

inline std::string_view AsText(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Without the spaces and tabs around it.
std::string_view Trimmed(std::string_view text);

// The contents of a text file, past any byte-order mark. Throws if it is UTF-16 or binary.
std::string_view Utf8Contents(std::string_view file);

// The lines of a text file, whether they end in LF, CRLF or CR.
std::vector<std::string_view> TrimmedLines(std::string_view file);

std::string ByteCount(size_t bytes);                        // "1.5 MiB"
std::string Counted(size_t count, std::string_view thing);  // "1 input", "2 inputs"

}  // namespace circlet
