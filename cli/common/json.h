#pragma once

#include <cstdio>
#include <nlohmann/json.hpp>

namespace circlet::cli {

using Json = nlohmann::ordered_json;

// Bytes of a name that are not UTF-8 become U+FFFD. An indent of -1 gives a single line.
inline std::string JsonText(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline void PrintJson(const Json& json, int indent = 2) {
  std::puts(JsonText(json, indent).c_str());
}

}  // namespace circlet::cli
