#include <zip.h>

#include <map>

#include "base/error.h"
#include "formats/nnpackage/package.h"

namespace circlet::nnpackage {
namespace {

// Real weights hardly compress, so only an archive made to exhaust memory comes near this.
constexpr size_t kMaxExpansion = 64;
constexpr size_t kBaseAllowanceMib = 256;

// The package may be the whole archive, or a folder in it.
std::string FindRoot(const std::map<std::string, zip_uint64_t>& entries) {
  std::vector<std::string> roots;
  for (const auto& [name, index] : entries) {
    if (name == kManifestPath) return "";
    if (name.ends_with(Format("/{}", kManifestPath))) {
      roots.push_back(name.substr(0, name.size() - kManifestPath.size()));
    }
  }
  if (roots.empty()) return "";
  Require(roots.size() == 1, "the archive holds several packages, such as {} and {}; expected one",
          roots.front(), roots.back());
  return roots[0];
}

zip_t* Open(std::span<const std::byte> bytes) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> cleanup(&error, zip_error_fini);
  zip_source_t* source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &error);
  zip_t* archive = source == nullptr ? nullptr : zip_open_from_source(source, ZIP_RDONLY, &error);
  if (archive != nullptr) return archive;
  zip_source_free(source);
  Fail(ErrorCode::kInvalidModel, "the zip archive is truncated or damaged: {}",
       zip_error_strerror(&error));
}

// Entries are read into memory; nothing is written to disk.
class Zip : public Files {
 public:
  explicit Zip(std::span<const std::byte> bytes)
      : archive_(Open(bytes), zip_discard),
        allowance_((kBaseAllowanceMib << 20) + kMaxExpansion * bytes.size()) {
    const zip_int64_t count = zip_get_num_entries(archive_.get(), 0);
    for (zip_int64_t i = 0; i < count; ++i) {
      if (const char* name = zip_get_name(archive_.get(), i, 0)) entries_[NormalPath(name)] = i;
    }
    root_ = FindRoot(entries_);
  }

  std::optional<std::span<const std::byte>> Read(const std::string& path, Graph& keeper) override {
    const auto entry = entries_.find(root_ + path);
    if (entry == entries_.end()) return std::nullopt;
    try {
      return keeper.Keep(Extract(entry->second));
    } catch (...) {
      RethrowAt(path);
    }
  }

 private:
  AlignedBytes Extract(zip_uint64_t index) {
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(archive_.get(), index, 0), zip_fclose);
    zip_stat_t status;
    if (file == nullptr || zip_stat_index(archive_.get(), index, 0, &status) != 0) {
      Fail(ErrorCode::kInvalidModel, "cannot read it: {}", zip_strerror(archive_.get()));
    }
    RequireSupported(status.size <= allowance_,
                     "the archive expands past the limit of {} MiB plus {} times its size",
                     kBaseAllowanceMib, kMaxExpansion);
    allowance_ -= status.size;
    AlignedBytes bytes(status.size);
    // The checksum is compared on reading past the end.
    std::byte past_the_end;
    Require(zip_fread(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes) &&
                zip_fread(file.get(), &past_the_end, 1) == 0,
            "it is damaged: its size or checksum is not what the archive says");
    return bytes;
  }

  std::unique_ptr<zip_t, decltype(&zip_discard)> archive_;
  size_t allowance_;
  std::map<std::string, zip_uint64_t> entries_;
  std::string root_;
};

}  // namespace

std::unique_ptr<Files> OpenZip(std::span<const std::byte> archive) {
  return std::make_unique<Zip>(archive);
}

}  // namespace circlet::nnpackage
