#include "driver/disk_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "text.h"

namespace circlet::opencl {
namespace {

std::string Header(std::string_view key, std::string_view value) {
  return Cat("circlet opencl cache 1 ", key.size(), " ", std::to_string(Hash(value)));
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

}  // namespace circlet::opencl
