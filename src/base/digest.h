#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>

namespace circlet {

// A 128-bit hash, as fast as memory can be read. It tells contents apart and finds damage, but is
// no defence against someone who chooses the bytes.
struct Digest {
  uint64_t low = 0;
  uint64_t high = 0;

  auto operator<=>(const Digest&) const = default;
};

Digest DigestOf(std::span<const std::byte> bytes);

}  // namespace circlet
