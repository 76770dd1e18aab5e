#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "formats/nnpackage/package.h"

namespace circlet::nnpackage {
namespace {

namespace fs = std::filesystem;

class Folder : public Files {
 public:
  Folder(const std::string& path, FileAccess access) : access_(access) {
    std::error_code error;
    root_ = fs::canonical(path, error);
    if (error) Fail(ErrorCode::kIo, "cannot open the folder: {}", error.message());
  }

  std::optional<std::span<const std::byte>> Read(const std::string& path, Graph& keeper) override {
    std::error_code error;
    const fs::path real = fs::canonical(root_ / path, error);
    if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) {
      return std::nullopt;
    }
    if (error) Fail(ErrorCode::kIo, "cannot open {}: {}", path, error.message());
    Require(
        std::mismatch(root_.begin(), root_.end(), real.begin(), real.end()).first == root_.end(),
        "{} is a link that leaves the package", path);
    keeper.mapped_files.push_back(std::make_shared<const MappedFile>(real, access_));
    return keeper.mapped_files.back()->bytes();
  }

 private:
  fs::path root_;
  FileAccess access_;
};

}  // namespace

std::unique_ptr<Files> OpenFolder(const std::string& path, FileAccess access) {
  return std::make_unique<Folder>(path, access);
}

}  // namespace circlet::nnpackage
