#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "base/digest.h"

namespace circlet {

// Values end to end. A list carries its length, so different values never make the same bytes.
class Key {
 public:
  template <typename T>
  requires std::has_unique_object_representations_v<T> Key& Add(const T& value) {
    return Append(std::as_bytes(std::span(&value, 1)));
  }
  template <typename List>
  Key& AddList(const List& list) {
    const auto bytes = std::as_bytes(std::span(list));
    return Add(uint64_t{bytes.size()}).Append(bytes);
  }

  Digest digest() const { return DigestOf(bytes_); }

 private:
  Key& Append(std::span<const std::byte> bytes) {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
    return *this;
  }

  std::vector<std::byte> bytes_;
};

}  // namespace circlet
