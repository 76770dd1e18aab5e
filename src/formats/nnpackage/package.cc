#include "formats/nnpackage/package.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/text.h"
#include "formats/nnpackage/connect.h"
#include "formats/nnpackage/manifest.h"
#include "formats/package_config.h"
#include "formats/tflite/reader.h"
#include "formats/zip.h"

namespace circlet::nnpackage {
namespace {

std::string Confined(const std::string& path) {
  const std::string normal = NormalPath(path);
  const bool has_drive = normal.size() > 1 && normal[1] == ':';
  Require(!normal.starts_with('/') && !has_drive && normal != ".." && !normal.starts_with("../"),
          "the MANIFEST's path '{}' leaves the package; expected one relative to its root", path);
  Require(normal.find('\0') == std::string::npos, "the MANIFEST's path '{}' is malformed", path);
  return normal;
}

// Reads each file once, and keeps it.
class Source {
 public:
  Source(Files& files, std::vector<NamedBytes>& used) : files_(files), used_(used) {}

  std::optional<std::span<const std::byte>> Read(const std::string& path) {
    for (const NamedBytes& file : used_) {
      if (file.name == path) return file.bytes;
    }
    const auto bytes = files_.Read(path, keeper_);
    if (bytes) used_.push_back({path, *bytes});
    return bytes;
  }

  const Graph& keeper() const { return keeper_; }

 private:
  Files& files_;
  std::vector<NamedBytes>& used_;
  Graph keeper_;
};

Manifest ReadManifest(Source& files) {
  const auto bytes = files.Read(std::string(kManifestPath));
  Require(bytes.has_value(), "not a model file, nor an nnpackage: it has no {}", kManifestPath);
  try {
    return ParseManifest(Utf8Contents(AsText(*bytes)));
  } catch (const Error& error) {
    const bool unsupported = error.code() == ErrorCode::kUnsupported;
    Fail(unsupported ? error.code() : ErrorCode::kInvalidModel, "{}: {}", kManifestPath,
         error.what());
  }
}

Graph ReadModel(Source& files, const std::string& path) {
  const auto bytes = files.Read(Confined(path));
  Require(bytes.has_value(), "the MANIFEST lists '{}', which is not in the package", path);
  try {
    return ReadFlatBufferModel(*bytes);
  } catch (...) {
    RethrowAt(path);
  }
}

// As in ONE, a configuration file that is missing is no error.
void ReadConfig(Source& files, const std::string& name, Graph& graph) {
  const std::string path = Confined((std::filesystem::path("metadata") / name).string());
  const auto bytes = files.Read(path);
  if (!bytes) return;
  try {
    Utf8Contents(AsText(*bytes));
  } catch (...) {
    RethrowAt(path);
  }
  graph.metadata.push_back({std::string(kPackageConfigName), *bytes});
}

}  // namespace

Graph Read(Files& package, std::vector<NamedBytes>& used) {
  Source files(package, used);
  const Manifest manifest = ReadManifest(files);
  Graph graph;
  if (manifest.connected()) {
    std::vector<Graph> models;
    for (const std::string& path : manifest.models) models.push_back(ReadModel(files, path));
    graph = Connect(std::move(models), manifest);
  } else {
    graph = ReadModel(files, manifest.models[0]);
  }
  graph.format = "nnpackage";
  std::erase_if(graph.metadata, [](const Metadata& own) { return own.name == kPackageConfigName; });
  if (!manifest.configs.empty()) ReadConfig(files, manifest.configs[0], graph);
  ShareStorage(files.keeper(), graph);
  return graph;
}

}  // namespace circlet::nnpackage
