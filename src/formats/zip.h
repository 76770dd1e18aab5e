#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/memory.h"
#include "base/text.h"

namespace circlet {

inline bool IsZip(std::span<const std::byte> bytes) { return AsText(bytes).starts_with("PK\3\4"); }

// With forward slashes, and without "." or a ".." that can be resolved.
std::string NormalPath(std::string path);

// A zip archive in memory, which must outlive this. Other data may come before the archive. Entries
// are stored or deflated, and known by their NormalPath.
class ZipArchive {
 public:
  explicit ZipArchive(std::span<const std::byte> bytes);
  ~ZipArchive();

  // In the archive's order.
  const std::vector<std::string>& names() const { return names_; }
  bool Contains(const std::string& name) const { return entries_.contains(name); }

  // Checks the entry's checksum. Errors name it.
  AlignedBytes Extract(const std::string& name);
  // Where the entry lies in the archive, unchecked; nothing if it is compressed.
  std::optional<std::span<const std::byte>> InPlace(const std::string& name);

 private:
  struct Entry {
    uint64_t directory_offset;
    uint64_t number;
    uint64_t size;
    uint64_t method;
    bool encrypted;
  };
  struct Reader;

  const Entry& Open(const std::string& name);

  std::unique_ptr<Reader> reader_;
  uint64_t allowance_;  // Bytes that may still be extracted.
  std::vector<std::string> names_;
  std::map<std::string, Entry> entries_;
};

}  // namespace circlet
