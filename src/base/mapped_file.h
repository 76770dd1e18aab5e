#pragma once

// A file's bytes as read-only memory, which by default nothing that later happens to the file can
// change.
//
// A large file is copied to an unnamed file in $TMPDIR or /var/tmp, and that is mapped. So its
// pages cost no memory once they are released, yet can be read again, as when a new shape needs the
// weights packed another way. The price is one copy in the page cache, or none where the file
// system shares blocks. A small file, or one for which there is no room there, is read into memory.

#include <cstddef>
#include <span>
#include <string>

namespace circlet {

enum class FileAccess {
  kCopy,
  kMap,  // The file itself, which must not change or shrink while it is in use.
};

class MappedFile {
 public:
  // Takes regular files only. Throws kIo, naming the path.
  explicit MappedFile(const std::string& path, FileAccess access = FileAccess::kCopy);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  // They start at a page.
  std::span<const std::byte> bytes() const { return bytes_; }

  // Lets the system reclaim the pages of `range`, if it lies in this file. They stay readable.
  void Release(std::span<const std::byte> range) const;

 private:
  std::span<const std::byte> bytes_;
  bool file_backed_ = true;
};

}  // namespace circlet
