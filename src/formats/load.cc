#include "formats/load.h"

#include <sys/stat.h>

#include "base/error.h"
#include "formats/nnpackage/package.h"
#include "formats/tflite/reader.h"
#include "formats/zip.h"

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

[[maybe_unused]] LoadedModel ReadPackage(nnpackage::Files& files) {
  LoadedModel model;
  if constexpr (kReadsPackages) model.graph = nnpackage::Read(files, model.package_files);
  return model;
}

LoadedModel ReadFolder(const std::string& path, [[maybe_unused]] FileAccess access) {
  if constexpr (kReadsPackages) return ReadPackage(*nnpackage::OpenFolder(path, access));
  RefusePackage("a folder");
}

}  // namespace

LoadedModel LoadModel(const std::string& path, FileAccess access) {
  const auto file = IsFolder(path) ? nullptr : std::make_shared<const MappedFile>(path, access);
  try {
    if (file == nullptr) return ReadFolder(path, access);
    LoadedModel model = ReadModel(file->bytes());
    // Nothing points into an archive, so it need not stay mapped.
    if (IsFlatBufferModel(file->bytes())) model.graph.mapped_files.push_back(file);
    return model;
  } catch (...) {
    RethrowAt(path);
  }
}

LoadedModel ReadModel(std::span<const std::byte> bytes) {
  if (!IsZip(bytes) || IsFlatBufferModel(bytes)) return {ReadFlatBufferModel(bytes)};
  if constexpr (kReadsPackages) return ReadPackage(*nnpackage::OpenArchive(bytes));
  RefusePackage("a zip archive");
}

}  // namespace circlet
