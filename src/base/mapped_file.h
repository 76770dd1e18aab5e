#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace circlet {

// A regular file, mapped read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path);  // Throws kIo, naming the path.
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

  // Lets the system reclaim the pages of `range`, if it lies in this file. They stay readable.
  void Release(std::span<const std::byte> range) const;

 private:
  std::span<const std::byte> bytes_;
};

}  // namespace circlet
