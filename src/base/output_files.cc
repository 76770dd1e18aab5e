#include "base/output_files.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>

#include "base/error.h"

namespace circlet {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;        // As in the kernel.
constexpr size_t kMaxUnnamed = 128;  // Each holds a descriptor, of which there may be only 1,024.

[[noreturn]] void CannotWrite(const std::string& path, int error) {
  Fail(ErrorCode::kIo, "cannot write {}: {}", path, std::strerror(error));
}

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::string TemporaryBeside(const fs::path& path) {
  return FolderOf(path) / Format(".circlet-{:08x}.tmp", std::random_device()());
}

// The regular file that writing to `path` would reach or create. None for a pipe or a device, nor
// for a link in /proc, which stands for a stream that is already open.
std::optional<fs::path> FileBehind(const std::string& path) {
  fs::path target = path;
  for (int links = 0; links < kMaxLinks; ++links) {
    std::error_code error;
    const fs::file_status status = fs::symlink_status(target, error);
    if (fs::is_directory(status)) CannotWrite(path, EISDIR);
    if (fs::is_other(status)) return std::nullopt;
    if (!fs::is_symlink(status)) return target;
    struct statfs system {};
    if (statfs(FolderOf(target).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
      return std::nullopt;
    }
    target = FolderOf(target) / fs::read_symlink(target, error);
  }
  CannotWrite(path, ELOOP);
}

// Where the group cannot be kept, its permissions do not pass to another.
void TakePermissions(const Descriptor& file, const struct stat& old) {
  const bool same_group = fchown(file.number(), old.st_uid, old.st_gid) == 0 ||
                          fchown(file.number(), static_cast<uid_t>(-1), old.st_gid) == 0;
  fchmod(file.number(), old.st_mode & (S_IRWXU | S_IRWXO | (same_group ? S_IRWXG : 0)));
}

void Write(const Descriptor& file, std::string_view contents, const std::string& path) {
  if (!file.valid() || !file.Write(std::as_bytes(std::span(contents)))) CannotWrite(path, errno);
}

}  // namespace

OutputFiles::~OutputFiles() {
  for (const Pending& file : pending_) std::remove(file.temporary.c_str());
}

void OutputFiles::Add(const std::string& path, std::string_view contents) {
  Add(path, std::span(&contents, 1));
}

void OutputFiles::Add(const std::string& path, std::span<const std::string_view> parts) {
  std::error_code error;
  fs::create_directories(FolderOf(path), error);
  if (error) {
    Fail(ErrorCode::kIo, "cannot create the folder {}: {}", FolderOf(path).string(),
         error.message());
  }
  const std::optional<fs::path> target = FileBehind(path);
  if (!target) {
    std::string& contents = streams_.emplace_back(path, "").second;
    for (const std::string_view part : parts) contents += part;
    return;
  }
  struct stat old {};
  const bool replaces = stat(target->c_str(), &old) == 0;
  if (replaces && access(target->c_str(), W_OK) != 0) CannotWrite(path, errno);
  const mode_t mode = replaces ? S_IRUSR | S_IWUSR : DEFFILEMODE;

  Pending& pending = pending_.emplace_back(Pending{path, *target});
  // An unnamed file is linked by its path in /proc.
  if (pending_.size() <= kMaxUnnamed && access("/proc/self/fd", X_OK) == 0) {
    pending.unnamed =
        Descriptor(open(FolderOf(*target).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  }
  Descriptor named;
  if (!pending.unnamed.valid()) {
    if (!signals_) signals_.emplace();
    const std::string temporary = TemporaryBeside(*target);
    named = Descriptor(open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!named.valid()) CannotWrite(path, errno);
    pending.temporary = temporary;
  }
  const Descriptor& file = named.valid() ? named : pending.unnamed;
  if (replaces) TakePermissions(file, old);
  for (const std::string_view part : parts) Write(file, part, path);
  // A network file system reports a full disk only when a descriptor is closed.
  if (named.valid() && close(dup(named.number())) != 0) CannotWrite(path, errno);
}

void OutputFiles::GiveTemporaryName(Pending& file) {
  const std::string temporary = TemporaryBeside(file.target);
  const std::string handle = Format("/proc/self/fd/{}", file.unnamed.number());
  if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) != 0) {
    CannotWrite(file.path, errno);
  }
  file.temporary = temporary;
}

void OutputFiles::Commit() {
  if (!signals_) signals_.emplace();
  for (Pending& file : pending_) {
    if (file.unnamed.valid()) GiveTemporaryName(file);
  }
  for (; !pending_.empty(); pending_.pop_back()) {
    const Pending& file = pending_.back();
    if (std::rename(file.temporary.c_str(), file.target.c_str()) != 0) {
      CannotWrite(file.path, errno);
    }
  }
  for (const std::string& path : std::exchange(outdated_, {})) {
    if (unlink(path.c_str()) == 0 || errno == ENOENT) continue;
    Fail(ErrorCode::kIo, "cannot remove the outdated {}: {}", path, std::strerror(errno));
  }
  signals_.reset();  // A pipe can keep its writer waiting.
  for (const auto& [path, contents] : std::exchange(streams_, {})) {
    Write(Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)), contents, path);
  }
}

void WriteWholeFile(const std::string& path, std::string_view contents) {
  OutputFiles files;
  files.Add(path, contents);
  files.Commit();
}

void RequireNotAmong(const std::string& output, std::span<const std::string> inputs) {
  std::error_code missing;
  // Resolving the path first also finds "new_folder/../model".
  const fs::path resolved = fs::weakly_canonical(output, missing);
  if (!fs::is_regular_file(resolved, missing)) return;
  for (const std::string& input : inputs) {
    RequireArgument(!fs::equivalent(resolved, input, missing),
                    "will not write {}: that would overwrite the input file {}", output, input);
  }
}

}  // namespace circlet
