#pragma once

// The layout of a string tensor, which DataType::kString describes.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace circlet {

// Throws unless `bytes` hold exactly `count` strings. Constants and inputs are checked as they
// arrive, so kernels need not.
void CheckStrings(std::span<const std::byte> bytes, int64_t count);

std::string_view StringAt(const std::byte* tensor, int64_t index);

// The size of a tensor of `count` strings with `text_bytes` of text in all. Throws past 2 GiB.
size_t StringTensorBytes(int64_t count, uint64_t text_bytes);

// Fills StringTensorBytes of memory. Append must be called `count` times.
class StringWriter {
 public:
  StringWriter(std::byte* tensor, int64_t count);
  void Append(std::string_view text);

 private:
  std::byte* tensor_;
  int64_t written_ = 0;
};

}  // namespace circlet
