#include "driver/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <tuple>
#include <vector>

#include "text.h"

namespace circlet::opencl {
namespace {

constexpr off_t kMostBytes = 256 << 20;
constexpr timespec kUsedNow[] = {{0, UTIME_NOW},
                                 {0, UTIME_OMIT}};  // Times of access and of change.
constexpr std::string_view kMagic = "circlet opencl cache ";

bool IsOurs(const std::filesystem::path& path) {
  std::string start(kMagic.size(), '\0');
  return std::ifstream(path).read(start.data(), std::ssize(start)) && start == kMagic;
}

std::string Header(std::string_view key, std::string_view value) {
  return Cat(kMagic, "1 ", key.size(), " ", std::to_string(Hash(value)));
}

}  // namespace

std::string DiskCache::DefaultFolder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache && *cache == '/')
    return Cat(cache, "/circlet/opencl");
  const char* home = std::getenv("HOME");
  return home && *home == '/' ? Cat(home, "/.cache/circlet/opencl") : "";
}

std::string DiskCache::PathFor(std::string_view key) const {
  return Cat(folder_, "/", std::to_string(Hash(key)));
}

std::optional<std::string> DiskCache::Find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  std::ifstream file(PathFor(key), std::ios::binary);
  std::string header;
  std::ostringstream rest;
  if (!std::getline(file, header) || !(rest << file.rdbuf())) return std::nullopt;
  std::string value = rest.str();
  if (!value.starts_with(key) || header != Header(key, value.erase(0, key.size())))
    return std::nullopt;
  utimensat(AT_FDCWD, PathFor(key).c_str(), kUsedNow, 0);
  return value;
}

void DiskCache::Store(std::string_view key, std::string_view value) const {
  if (folder_.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(folder_, error);
  std::string draft = PathFor(key) + ".XXXXXX";
  const int descriptor = mkstemp(draft.data());
  if (descriptor < 0) return;
  close(descriptor);
  std::ofstream file(draft, std::ios::binary);
  file << Header(key, value) << '\n' << key << value;
  file.close();
  if (file) std::filesystem::rename(draft, PathFor(key), error);
  if (!file || error) std::filesystem::remove(draft, error);
}

void DiskCache::Trim() const {
  std::vector<std::tuple<time_t, off_t, std::filesystem::path>> files;  // Last use, and size.
  std::error_code error;
  for (std::filesystem::directory_iterator file(folder_, error), end; file != end;
       file.increment(error)) {
    struct stat status;
    if (lstat(file->path().c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    files.emplace_back(status.st_atime, status.st_size, file->path());
  }
  std::sort(files.rbegin(), files.rend());
  off_t kept = 0;
  for (const auto& [used, size, path] : files) {
    if (kept + size <= kMostBytes) {
      kept += size;
    } else if (IsOurs(path)) {
      std::filesystem::remove(path, error);
    }
  }
}

}  // namespace circlet::opencl
