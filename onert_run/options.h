#pragma once

// With getopt, because CLI11 does not allow the colon in ONE's --load:raw.

#include <getopt.h>

#include <functional>
#include <string>
#include <vector>

namespace circlet::onert_run {

struct Option {
  const char* name;
  char letter;
  int takes;
  std::function<void(const char*)> apply;
};

Option Text(const char* name, char letter, std::string& value);
Option Flag(const char* name, char letter, bool& value);
Option Number(const char* name, char letter, int& value, int least);

// Applies the options that are given, and returns the other arguments. Throws Error.
std::vector<std::string> ParseOptions(int argc, char** argv, const std::vector<Option>& options);

}  // namespace circlet::onert_run
