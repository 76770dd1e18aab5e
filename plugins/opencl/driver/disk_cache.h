#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace circlet::opencl {

// One file for each key: a line with the format's version, the key's length and a checksum, then
// the key, then the value. It only saves time, so a file that is damaged, of another version or
// cannot be written counts as absent.
class DiskCache {
 public:
  explicit DiskCache(std::string folder) : folder_(std::move(folder)) {}  // Empty for no cache.
  static std::string DefaultFolder();
  bool enabled() const { return !folder_.empty(); }

  std::optional<std::string> Find(std::string_view key) const;
  void Store(std::string_view key, std::string_view value) const;
  // Deletes the files that were used longest ago, until the rest are within a limit.
  void Trim() const;

 private:
  std::string PathFor(std::string_view key) const;

  std::string folder_;
};

}  // namespace circlet::opencl
