#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

namespace circlet::opencl {

// Joins strings and numbers. A float becomes an OpenCL C expression of exactly its value.
template <typename... Parts>
std::string Cat(const Parts&... parts) {
  std::string text;
  const auto append = [&]<typename T>(const T& part) {
    if constexpr (std::is_same_v<T, float>) {
      text.append("as_float(").append(std::to_string(std::bit_cast<uint32_t>(part))).append("u)");
    } else if constexpr (std::is_integral_v<T>) {
      text += std::to_string(static_cast<int64_t>(part));
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

// It may differ between builds, which costs the disk cache a miss and no more.
inline uint64_t Hash(std::string_view bytes) { return std::hash<std::string_view>()(bytes); }

}  // namespace circlet::opencl
