#include "compiler/weights/cache_file.h"

#include <array>
#include <atomic>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/checked.h"
#include "base/memory.h"
#include "base/output_files.h"
#include "compiler/weights/key.h"

namespace circlet {
namespace {

struct Header {
  std::array<char, 16> magic = {"circlet weights"};
  uint64_t version = 1;
  uint64_t count = 0;  // Of the index's rows, which follow.
  Digest identity;
  Digest index;

  bool operator==(const Header&) const = default;
};

struct Row {
  Digest key;
  Digest content;
  uint64_t offset;
  uint64_t bytes;
};

std::string_view Text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

Header HeaderFor(Digest identity, std::span<const Row> index) {
  return {.count = index.size(),
          .identity = Key().Add(identity).AddList(std::string_view(CIRCLET_VERSION)).digest(),
          .index = DigestOf(std::as_bytes(index))};
}

}  // namespace

CacheFile::CacheFile(const std::string& folder, Digest identity, ThreadPool& pool)
    : path_(Format("{}/{:016x}{:016x}.weights", folder, identity.high, identity.low)),
      identity_(identity) {
  try {
    file_ = std::make_unique<MappedFile>(path_, FileAccess::kMap);
  } catch (const Error&) {
    return;
  }
  contents_ = Read(pool);
  if (contents_.empty()) file_.reset();
}

CacheFile::Contents CacheFile::Read(ThreadPool& pool) const {
  const std::span<const std::byte> file = file_->bytes();
  Header header;
  if (file.size() < sizeof header) return {};
  std::memcpy(&header, file.data(), sizeof header);
  if (header.count > (file.size() - sizeof header) / sizeof(Row)) return {};
  const std::span index(reinterpret_cast<const Row*>(file.data() + sizeof header), header.count);
  if (header != HeaderFor(identity_, index)) return {};

  Contents contents;
  uint64_t end = sizeof header + index.size_bytes();
  for (const Row& row : index) {
    if (row.offset != RoundUp(end, kAlignment) || row.offset > file.size() ||
        row.bytes > file.size() - row.offset) {
      return {};
    }
    contents[row.key] = file.subspan(row.offset, row.bytes);
    end = row.offset + row.bytes;
  }
  std::atomic<bool> intact = end == file.size();
  pool.ParallelFor(index.size(), [&](size_t i, int /*thread*/) {
    if (DigestOf(file.subspan(index[i].offset, index[i].bytes)) != index[i].content) intact = false;
  });
  return intact ? contents : Contents();
}

void CacheFile::Replace(const Contents& contents) const {
  static constexpr std::array<std::byte, kAlignment> kPadding = {};
  std::vector<Row> index;
  std::vector<std::string_view> pieces(2);  // The header and the index come first.
  uint64_t end = sizeof(Header) + contents.size() * sizeof(Row);
  for (const auto& [key, bytes] : contents) {
    const uint64_t offset = RoundUp(end, kAlignment);
    index.push_back({key, DigestOf(bytes), offset, bytes.size()});
    pieces.push_back(Text(std::span(kPadding).first(offset - end)));
    pieces.push_back(Text(bytes));
    end = offset + bytes.size();
  }
  const Header header = HeaderFor(identity_, index);
  pieces[0] = Text(std::as_bytes(std::span(&header, 1)));
  pieces[1] = Text(std::as_bytes(std::span(index)));
  OutputFiles files;
  files.Add(path_, pieces);
  files.Commit();
}

}  // namespace circlet
