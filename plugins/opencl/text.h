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

// FNV-1a.
inline uint64_t Hash(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace circlet::opencl
