#include "base/output_files.h"

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <random>

#include "base/error.h"

namespace circlet {
namespace {

[[noreturn]] void CannotWrite(const std::string& path, int error) {
  Fail(ErrorCode::kIo, "cannot write {}: {}", path, std::strerror(error));
}

}  // namespace

OutputFiles::~OutputFiles() {
  for (const Pending& file : pending_) std::remove(file.temporary.c_str());
}

void OutputFiles::Add(const std::string& path, std::string_view contents) {
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) {
    Fail(ErrorCode::kIo, "cannot create the folder {}: {}", folder.string(), error.message());
  }
  if (std::filesystem::is_directory(path, error)) CannotWrite(path, EISDIR);

  const std::string temporary = folder / Format(".circlet-{:08x}.tmp", std::random_device()());
  std::FILE* file = std::fopen(temporary.c_str(), "wbx");
  if (file == nullptr) CannotWrite(path, errno);
  pending_.push_back({temporary, path});
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
  const int write_error = errno;
  if (std::fclose(file) != 0) CannotWrite(path, errno);
  if (!written) CannotWrite(path, write_error);
}

void OutputFiles::Commit() {
  for (; !pending_.empty(); pending_.pop_back()) {
    const Pending& file = pending_.back();
    if (std::rename(file.temporary.c_str(), file.path.c_str()) != 0) CannotWrite(file.path, errno);
  }
}

void WriteWholeFile(const std::string& path, std::string_view contents) {
  OutputFiles files;
  files.Add(path, contents);
  files.Commit();
}

}  // namespace circlet
