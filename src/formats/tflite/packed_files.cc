#include "formats/tflite/packed_files.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace circlet::tflite {
namespace {

// From the zip format's APPNOTE.TXT, sections 4.3.12 and 4.3.16.
constexpr std::string_view kEndMark = "PK\5\6";
constexpr size_t kEndBytes = 22;
constexpr size_t kEndDirectorySize = 12;
constexpr size_t kEndDirectoryOffset = 16;
constexpr size_t kEndCommentSize = 20;
constexpr std::string_view kEntryMark = "PK\1\2";
constexpr size_t kEntryBytes = 46;
constexpr size_t kEntryTextSizes = 28;  // Of its name, extra field and comment.
constexpr size_t kEntryOffset = 42;

template <typename T>
size_t Read(std::string_view bytes, size_t at) {
  T value;
  std::memcpy(&value, bytes.data() + at, sizeof(T));
  return value;
}

}  // namespace

void AppendPackedFiles(std::span<const std::byte> source, std::string& file) {
  const std::string_view bytes = AsText(source);
  const size_t tail = bytes.size() - std::min<size_t>(bytes.size(), kEndBytes + UINT16_MAX);
  const size_t found = bytes.substr(tail).rfind(kEndMark);
  if (found == std::string_view::npos) return;
  const size_t end = tail + found;
  if (bytes.size() - end < kEndBytes ||
      bytes.size() - end != kEndBytes + Read<uint16_t>(bytes, end + kEndCommentSize)) {
    return;
  }
  const size_t directory_size = Read<uint32_t>(bytes, end + kEndDirectorySize);
  const size_t directory_offset = Read<uint32_t>(bytes, end + kEndDirectoryOffset);
  Require(directory_size + directory_offset <= end, "the archive of packed files is damaged");
  // Offsets count from the start of the file, or of the archive if that was written on its own.
  const size_t origin = end - directory_size - directory_offset;
  std::vector<size_t> offsets = {end + kEndDirectoryOffset};
  size_t first = directory_offset;
  for (size_t at = end - directory_size; at < end;) {
    Require(end - at >= kEntryBytes && bytes.substr(at).starts_with(kEntryMark),
            "the archive of packed files is damaged");
    offsets.push_back(at + kEntryOffset);
    first = std::min(first, Read<uint32_t>(bytes, at + kEntryOffset));
    const size_t sizes = at + kEntryTextSizes;
    at += kEntryBytes;
    for (int i = 0; i < 3; ++i) at += Read<uint16_t>(bytes, sizes + i * sizeof(uint16_t));
  }
  const size_t start = file.size();
  file += bytes.substr(origin + first);
  RequireSupported(file.size() <= UINT32_MAX, "a model of over 4 GB cannot keep its packed files");
  for (const size_t at : offsets) {
    const auto moved = static_cast<uint32_t>(Read<uint32_t>(bytes, at) - first + start);
    std::memcpy(&file[start + at - origin - first], &moved, sizeof(moved));
  }
}

}  // namespace circlet::tflite
