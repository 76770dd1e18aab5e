#include "formats/load.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "formats/nnpackage/package.h"
#include "formats/tflite/reader.h"

namespace circlet {
namespace {

#ifdef CIRCLET_HAS_NNPACKAGE
constexpr bool kReadsPackages = true;
#else
constexpr bool kReadsPackages = false;
#endif

[[noreturn]] void RefusePackage(std::string_view kind) {
  Fail(ErrorCode::kUnsupported, "it is {}, and this build does not read nnpackages", kind);
}

bool IsFolder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

Graph ReadFolder(const std::string& path) {
  if constexpr (kReadsPackages) return nnpackage::Read(*nnpackage::OpenFolder(path));
  RefusePackage("a folder");
}

}  // namespace

Graph LoadGraph(const std::string& path) {
  const auto file = IsFolder(path) ? nullptr : std::make_shared<const MappedFile>(path);
  try {
    if (file == nullptr) return ReadFolder(path);
    Graph graph = ReadGraph(file->bytes());
    // Nothing points into an archive, so it need not stay mapped.
    if (IsFlatBufferModel(file->bytes())) graph.mapped_files.push_back(file);
    return graph;
  } catch (...) {
    RethrowAt(path);
  }
}

Graph ReadGraph(std::span<const std::byte> bytes) {
  const bool archive = AsText(bytes).starts_with("PK\3\4") && !IsFlatBufferModel(bytes);
  if (!archive) return ReadFlatBufferModel(bytes);
  if constexpr (kReadsPackages) return nnpackage::Read(*nnpackage::OpenZip(bytes));
  RefusePackage("a zip archive");
}

}  // namespace circlet
