#pragma once

// Output for people. Control characters, which a model's names may hold, are shown escaped.

#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "base/text.h"

namespace circlet::cli {

void PrintLine(std::string_view line);

template <typename... Args>
void Print(FormatString<Args...> format, const Args&... arguments) {
  PrintLine(Format<Args...>(format, arguments...));
}

// One line on standard error.
void PrintError(std::string_view message);
void PrintWarning(std::string_view message);

// Aligns the columns.
using Table = std::vector<std::vector<std::string>>;
void PrintTable(const Table& rows, std::string_view indent = "");

}  // namespace circlet::cli
