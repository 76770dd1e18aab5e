#include "common/print.h"

#include <algorithm>
#include <cstdio>

namespace circlet::cli {

void PrintLine(std::string_view line) { std::puts(Printable(line).c_str()); }

void PrintError(std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "circlet: %s\n", Printable(message).c_str());
}

void PrintWarning(std::string_view message) { PrintError(Format("warning: {}", message)); }

void PrintTable(const Table& rows, std::string_view indent) {
  // One long cell should not push every row off the screen.
  constexpr size_t kMaxWidth = 48;
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(row[i].size(), kMaxWidth));
    }
  }
  for (const auto& row : rows) {
    std::string line(indent);
    for (size_t i = 0; i < row.size(); ++i) line += Format("{:{}}  ", row[i], widths[i]);
    line.resize(line.find_last_not_of(' ') + 1);
    PrintLine(line);
  }
}

}  // namespace circlet::cli
