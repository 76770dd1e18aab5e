#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/descriptor.h"
#include "base/signals.h"

namespace circlet {

// Files that appear whole or not at all: none gets its name until all have been written, and a
// process that is interrupted leaves nothing behind.
//
// A file that is replaced keeps its owner and permissions, and a symbolic link keeps pointing at
// it. A pipe, a device or /dev/stdout is written to, not replaced.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();  // Removes what was not committed.

  // Makes the folder if it is missing.
  void Add(const std::string& path, std::string_view contents);
  // The file is the parts end to end.
  void Add(const std::string& path, std::span<const std::string_view> parts);
  // Has Commit remove a file that the new ones outdate.
  void Remove(const std::string& path) { outdated_.push_back(path); }
  void Commit();

 private:
  struct Pending {
    std::string path;    // As the user gave it.
    std::string target;  // With links followed.
    Descriptor unnamed = Descriptor();
    std::string temporary = {};  // Its name until the commit, once it has one.
  };

  static void GiveTemporaryName(Pending& file);

  std::optional<SignalBlock> signals_;  // For as long as any file has a temporary name.
  std::vector<Pending> pending_;
  std::vector<std::pair<std::string, std::string>> streams_;  // Paths and contents.
  std::vector<std::string> outdated_;
};

// One such file.
void WriteWholeFile(const std::string& path, std::string_view contents);

// Throws if writing `output` would replace one of `inputs`, under whatever name.
void RequireNotAmong(const std::string& output, std::span<const std::string> inputs);

}  // namespace circlet
