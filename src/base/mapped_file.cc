#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/checked.h"

namespace circlet {
namespace {

// Returns why it could not, or null.
const char* Map(int descriptor, std::span<const std::byte>& bytes) {
  struct stat status {};
  if (fstat(descriptor, &status) != 0) return std::strerror(errno);
  if (S_ISDIR(status.st_mode)) return "it is a folder, not a file";
  if (!S_ISREG(status.st_mode)) return "it is not a regular file";
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return nullptr;
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) return std::strerror(errno);
  bytes = {static_cast<const std::byte*>(address), size};
  return nullptr;
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // O_NONBLOCK, or opening a pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) Fail(ErrorCode::kIo, "cannot open {}: {}", path, std::strerror(errno));
  const char* failure = Map(descriptor, bytes_);
  close(descriptor);
  if (failure != nullptr) Fail(ErrorCode::kIo, "cannot read {}: {}", path, failure);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::Release(std::span<const std::byte> range) const {
  static const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(range.data()) - reinterpret_cast<uintptr_t>(bytes_.data());
  if (offset > bytes_.size() || range.size() > bytes_.size() - offset) return;
  const uintptr_t begin = RoundUp(offset, page);
  const uintptr_t end = (offset + range.size()) / page * page;
  if (begin < end)
    madvise(const_cast<std::byte*>(bytes_.data()) + begin, end - begin, MADV_DONTNEED);
}

}  // namespace circlet
