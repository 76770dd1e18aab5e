#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace circlet {

// Files that appear whole or not at all. Each is written under a temporary name, and none gets its
// own until all have been written.
class OutputFiles {
 public:
  OutputFiles() = default;
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  ~OutputFiles();  // Removes what was not committed.

  // Makes the folder if it is missing.
  void Add(const std::string& path, std::string_view contents);
  void Commit();

 private:
  struct Pending {
    std::string temporary;
    std::string path;
  };
  std::vector<Pending> pending_;
};

// One such file.
void WriteWholeFile(const std::string& path, std::string_view contents);

}  // namespace circlet
