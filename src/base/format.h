#pragma once

// Text formatting with fmt's syntax. Only format.cc compiles fmt itself, so nothing links it and
// includers stay quick to build. Any type with a ToString overload can be an argument.

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace circlet {

std::string ToString(std::span<const int64_t> values);  // "[1,2,3]"
inline std::string ToString(const std::vector<int64_t>& values) {
  return ToString(std::span(values));
}

// One line of text for a terminal: control characters and malformed UTF-8 become \xNN.
std::string Printable(std::string_view text);

namespace detail {

template <typename T>
decltype(auto) Formattable(const T& value) {
  if constexpr (requires { ToString(value); }) {
    return ToString(value);
  } else {
    return value;
  }
}

std::string FormatErased(fmt::string_view format, fmt::format_args arguments);

}  // namespace detail

template <typename... Args>
using FormatString = fmt::format_string<decltype(detail::Formattable(std::declval<Args>()))...>;

template <typename... Args>
std::string Format(FormatString<Args...> format, const Args&... arguments) {
  return detail::FormatErased(format, fmt::make_format_args(detail::Formattable(arguments)...));
}

// "a, b, c"
template <typename Range>
std::string Join(const Range& items, std::string_view separator = ", ") {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += Format("{}{}", before, item);
    before = separator;
  }
  return text;
}

}  // namespace circlet
