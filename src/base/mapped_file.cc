#include "base/mapped_file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "base/checked.h"
#include "base/descriptor.h"

namespace circlet {
namespace {

using Bytes = std::span<const std::byte>;

// Below this, releasing pages would save less than a second file costs.
constexpr size_t kSmallFile = size_t{1} << 20;
// What is mapped of the source at a time, and so what copying adds to the resident memory.
constexpr size_t kCopyWindow = size_t{2} << 20;

// Empty on failure.
Bytes Map(const Descriptor& file, size_t offset, size_t size, int flags = 0) {
  void* address = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | flags, file.number(),
                       static_cast<off_t>(offset));
  return address == MAP_FAILED ? Bytes() : Bytes(static_cast<const std::byte*>(address), size);
}

void Unmap(Bytes bytes) {
  if (!bytes.empty()) munmap(const_cast<std::byte*>(bytes.data()), bytes.size());
}

// Writing from a mapping is a fifth faster than copy_file_range. Only the kernel reads that
// mapping, so a source that shrinks meanwhile gives an error and no signal.
bool Copy(const Descriptor& source, const Descriptor& target, size_t size) {
  if (ioctl(target.number(), FICLONE, source.number()) == 0) return true;
  if (fallocate(target.number(), 0, 0, static_cast<off_t>(size)) != 0 && errno != EOPNOTSUPP) {
    return false;
  }
  for (size_t offset = 0; offset < size; offset += kCopyWindow) {
    const Bytes window = Map(source, offset, std::min(kCopyWindow, size - offset), MAP_POPULATE);
    const bool written = !window.empty() && target.Write(window);
    Unmap(window);
    if (!written) return false;
  }
  return true;
}

// Empty if there is no room for one.
Bytes MapCopy(const Descriptor& source, size_t size) {
  rlimit largest_file{};  // Writing past it would raise SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || largest_file.rlim_cur < size) return {};
  const char* folder = std::getenv("TMPDIR");
  const Descriptor copy(open(folder != nullptr && *folder != '\0' ? folder : "/var/tmp",
                             O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR));
  return copy.valid() && Copy(source, copy, size) ? Map(copy, 0, size) : Bytes();
}

// Empty on failure. If the file shrinks meanwhile, the rest is zeros.
Bytes ReadIntoMemory(const Descriptor& source, size_t size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (address == MAP_FAILED) return {};
  const std::span bytes(static_cast<std::byte*>(address), size);
  for (size_t done = 0; done < size;) {
    const ssize_t count =
        pread(source.number(), bytes.data() + done, size - done, static_cast<off_t>(done));
    if (count == 0) break;
    if (count > 0) done += count;
    if (count > 0 || errno == EINTR) continue;
    Unmap(bytes);
    return {};
  }
  mprotect(address, size, PROT_READ);
  return bytes;
}

bool Changed(const Descriptor& file, const struct stat& before) {
  struct stat now {};
  return fstat(file.number(), &now) != 0 || now.st_size != before.st_size ||
         now.st_mtim.tv_sec != before.st_mtim.tv_sec ||
         now.st_mtim.tv_nsec != before.st_mtim.tv_nsec;
}

[[noreturn]] void CannotRead(const std::string& path, const char* cause) {
  Fail(ErrorCode::kIo, "cannot read {}: {}", path, cause);
}

}  // namespace

MappedFile::MappedFile(const std::string& path, FileAccess access) {
  // O_NONBLOCK, or opening a pipe would wait for a writer.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.valid()) Fail(ErrorCode::kIo, "cannot open {}: {}", path, std::strerror(errno));
  struct stat status {};
  if (fstat(file.number(), &status) != 0) CannotRead(path, std::strerror(errno));
  if (S_ISDIR(status.st_mode)) CannotRead(path, "it is a folder, not a file");
  if (!S_ISREG(status.st_mode)) CannotRead(path, "it is not a regular file");
  if (std::cmp_greater(status.st_size, PTRDIFF_MAX))
    CannotRead(path, "it is too large for a 32-bit process");
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) return;

  if (access == FileAccess::kMap) {
    bytes_ = Map(file, 0, size);
  } else {
    if (size >= kSmallFile) bytes_ = MapCopy(file, size);
    file_backed_ = !bytes_.empty();
    if (!file_backed_) bytes_ = ReadIntoMemory(file, size);
  }
  if (bytes_.empty()) CannotRead(path, std::strerror(errno));
  if (!Changed(file, status)) return;
  Unmap(bytes_);
  CannotRead(path, "it changed while it was being read");
}

MappedFile::~MappedFile() { Unmap(bytes_); }

void MappedFile::Release(Bytes range) const {
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(range.data()) - reinterpret_cast<uintptr_t>(bytes_.data());
  if (!file_backed_ || offset > bytes_.size() || range.size() > bytes_.size() - offset) return;
  const uintptr_t begin = RoundUp(offset, page);
  const uintptr_t end = (offset + range.size()) / page * page;
  if (begin < end)
    madvise(const_cast<std::byte*>(bytes_.data()) + begin, end - begin, MADV_DONTNEED);
}

}  // namespace circlet
