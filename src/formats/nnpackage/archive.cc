#include "base/error.h"
#include "formats/nnpackage/package.h"
#include "formats/zip.h"

namespace circlet::nnpackage {
namespace {

// The package may be the whole archive, or a folder in it.
std::string FindRoot(const std::vector<std::string>& names) {
  std::vector<std::string> roots;
  for (const std::string& name : names) {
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

// Entries are read into memory; nothing is written to disk.
class Archive : public Files {
 public:
  explicit Archive(std::span<const std::byte> bytes) : zip_(bytes), root_(FindRoot(zip_.names())) {}

  std::optional<std::span<const std::byte>> Read(const std::string& path, Graph& keeper) override {
    if (!zip_.Contains(root_ + path)) return std::nullopt;
    return keeper.Keep(zip_.Extract(root_ + path));
  }

 private:
  ZipArchive zip_;
  std::string root_;
};

}  // namespace

std::unique_ptr<Files> OpenArchive(std::span<const std::byte> archive) {
  return std::make_unique<Archive>(archive);
}

}  // namespace circlet::nnpackage
