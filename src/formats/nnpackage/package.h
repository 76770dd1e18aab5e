#pragma once

// ONE's nnpackage: models and a MANIFEST, in a folder or a zip archive.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "circlet/model.h"
#include "graph/graph.h"

namespace circlet::nnpackage {

inline constexpr std::string_view kManifestPath = "metadata/MANIFEST";

class Files {
 public:
  virtual ~Files() = default;

  // The bytes of a file, which `keeper` then keeps; nothing if there is no such file.
  // `path` is relative, normalized and free of "..".
  virtual std::optional<std::span<const std::byte>> Read(const std::string& path,
                                                         Graph& keeper) = 0;
};

std::unique_ptr<Files> OpenFolder(const std::string& path, FileAccess access);
std::unique_ptr<Files> OpenArchive(std::span<const std::byte> archive);

// A verified graph, which does not depend on `files`. It keeps the files that it was read from,
// which are added to `used`.
Graph Read(Files& files, std::vector<NamedBytes>& used);

}  // namespace circlet::nnpackage
