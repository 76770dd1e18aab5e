#pragma once

// ONE's nnpackage: models and a MANIFEST, in a folder or a zip archive.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>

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

std::unique_ptr<Files> OpenFolder(const std::string& path);
std::unique_ptr<Files> OpenZip(std::span<const std::byte> archive);

// With forward slashes, and without "." or a ".." that can be resolved.
std::string NormalPath(std::string path);

// A verified graph, which does not depend on `files`.
Graph Read(Files& files);

}  // namespace circlet::nnpackage
