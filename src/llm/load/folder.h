#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "circlet/llm.h"
#include "llm/files/json.h"

namespace circlet::llm {

inline FileAccess AccessOf(const LoadOptions& options) {
  return options.map_file ? FileAccess::kMap : FileAccess::kCopy;
}

// The files of a Hugging Face folder. An error names the file.
class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  // A dangling link counts, so that opening it reports the fault.
  bool Has(std::string_view name) const {
    std::error_code ignored;
    return std::filesystem::exists(std::filesystem::symlink_status(path_ / name, ignored));
  }

  std::shared_ptr<const MappedFile> Open(std::string_view name,
                                         FileAccess access = FileAccess::kCopy) const {
    return std::make_shared<const MappedFile>(path_ / name, access);
  }

  // Calls `parse` with the file's text, if there is such a file.
  void Read(std::string_view name, FunctionRef<void(std::string_view)> parse) const {
    if (!Has(name)) return;
    const auto file = Open(name);
    try {
      parse(AsText(file->bytes()));
    } catch (...) {
      RethrowAt(name);
    }
  }

  void ReadJson(std::string_view name, FunctionRef<void(const Json&)> use) const {
    Read(name, [&](std::string_view text) { use(Json::Parse(text)); });
  }

 private:
  std::filesystem::path path_;
};

}  // namespace circlet::llm
