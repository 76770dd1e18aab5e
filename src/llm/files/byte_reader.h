#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/error.h"

namespace circlet::llm {

using Bytes = std::span<const std::byte>;

// Reads little-endian values in order, and throws at the end of the bytes.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : bytes_(bytes) {}

  size_t offset() const { return offset_; }
  size_t left() const { return bytes_.size() - offset_; }

  Bytes Take(uint64_t size) {
    Require(size <= left(), "it is cut short or damaged: {} bytes are wanted at offset {} of {}",
            size, offset_, bytes_.size());
    offset_ += size;
    return bytes_.subspan(offset_ - size, size);
  }

  template <typename T>
  T Read() {
    T value;
    std::memcpy(&value, Take(sizeof(T)).data(), sizeof(T));
    return value;
  }

 private:
  Bytes bytes_;
  size_t offset_ = 0;
};

inline Bytes Slice(Bytes bytes, uint64_t offset, uint64_t size) {
  ByteReader reader(bytes);
  reader.Take(offset);
  return reader.Take(size);
}

}  // namespace circlet::llm
