#include "options.h"

#include <map>
#include <nlohmann/json.hpp>

#include "base/error.h"

namespace circlet::onert_run {

using Json = nlohmann::json;

Option Text(const char* name, char letter, std::string& value) {
  return {name, letter, required_argument, [&value](const char* text) { value = text; }};
}

Option Flag(const char* name, char letter, bool& value) {
  return {name, letter, no_argument, [&value](const char*) { value = true; }};
}

Option Number(const char* name, char letter, int& value, int least) {
  return {name, letter, required_argument, [&value, least](const char* text) {
            const Json number = Json::parse(text, nullptr, false);
            RequireArgument(number.is_number_integer() && number >= least && number <= INT32_MAX,
                            "'{}' is not a whole number from {} up", text, least);
            value = number.get<int>();
          }};
}

std::vector<std::string> ParseOptions(int argc, char** argv, const std::vector<Option>& options) {
  constexpr int kFirstCode = 256;  // Past every letter.
  std::vector<option> names;
  std::map<int, const Option*> by_code;
  std::string letters;
  for (const Option& entry : options) {
    const int code = entry.letter ? entry.letter : kFirstCode + static_cast<int>(names.size());
    names.push_back({entry.name, entry.takes, nullptr, code});
    by_code[code] = &entry;
    if (entry.letter) letters += Format("{}{}", entry.letter, entry.takes ? ":" : "");
  }
  names.emplace_back();
  for (int code = 0;
       (code = getopt_long(argc, argv, letters.c_str(), names.data(), nullptr)) >= 0;) {
    RequireArgument(by_code.contains(code), "see --help");
    try {
      by_code[code]->apply(optarg);
    } catch (...) {
      RethrowAt(Format("--{}", by_code[code]->name));
    }
  }
  return {argv + optind, argv + argc};
}

}  // namespace circlet::onert_run
