#include "graph/strings.h"

#include <cstring>

#include "base/error.h"

namespace circlet {
namespace {

int32_t Word(const std::byte* tensor, int64_t index) {
  int32_t word = 0;
  std::memcpy(&word, tensor + index * sizeof(word), sizeof(word));
  return word;
}

void SetWord(std::byte* tensor, int64_t index, size_t value) {
  const auto word = static_cast<int32_t>(value);
  std::memcpy(tensor + index * sizeof(word), &word, sizeof(word));
}

}  // namespace

void CheckStrings(std::span<const std::byte> bytes, int64_t count) {
  const size_t header = StringTensorBytes(count, 0);
  Require(bytes.size() >= header, "{} bytes cannot hold {} strings", bytes.size(), count);
  Require(Word(bytes.data(), 0) == count, "holds {} strings, but its shape has {}",
          Word(bytes.data(), 0), count);
  auto previous = static_cast<int64_t>(header);
  for (int64_t i = 0; i <= count; ++i) {
    const int64_t offset = Word(bytes.data(), i + 1);
    Require(offset >= previous && static_cast<size_t>(offset) <= bytes.size(),
            "string offset {} is out of order or outside the {} bytes", offset, bytes.size());
    previous = offset;
  }
}

std::string_view StringAt(const std::byte* tensor, int64_t index) {
  const int32_t begin = Word(tensor, index + 1);
  return {reinterpret_cast<const char*>(tensor) + begin,
          static_cast<size_t>(Word(tensor, index + 2) - begin)};
}

size_t StringTensorBytes(int64_t count, uint64_t text_bytes) {
  const uint64_t bytes = (count + 2) * sizeof(int32_t) + text_bytes;
  RequireSupported(bytes <= INT32_MAX, "{} bytes of strings are over the limit of 2 GiB", bytes);
  return bytes;
}

StringWriter::StringWriter(std::byte* tensor, int64_t count) : tensor_(tensor) {
  SetWord(tensor, 0, count);
  SetWord(tensor, 1, StringTensorBytes(count, 0));
}

void StringWriter::Append(std::string_view text) {
  const int32_t begin = Word(tensor_, ++written_);
  text.copy(reinterpret_cast<char*>(tensor_) + begin, text.size());
  SetWord(tensor_, written_ + 1, begin + text.size());
}

}  // namespace circlet
