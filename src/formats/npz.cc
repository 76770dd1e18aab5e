#include "formats/npz.h"

#include "base/error.h"
#include "formats/zip.h"

namespace circlet {
namespace {

#ifdef CIRCLET_HAS_NNPACKAGE
std::string FindEntry(const ZipArchive& archive, const std::vector<std::string>& names,
                      size_t position, size_t count) {
  for (const std::string& name : names) {
    if (archive.Contains(NormalPath(name + ".npy"))) return NormalPath(name + ".npy");
  }
  if (archive.names().size() == count) {
    const std::string entry = count == 1 ? archive.names()[0] : Format("arr_{}.npy", position);
    if (archive.Contains(entry)) return entry;
  }
  std::vector<std::string> keys;
  for (const std::string& entry : archive.names()) {
    keys.push_back(Format("'{}'", entry.substr(0, entry.rfind(".npy"))));
  }
  Fail(ErrorCode::kInvalidArgument, "it has no array named '{}', only {}", names.at(0), Join(keys));
}
#endif

}  // namespace

Array ParseNpz([[maybe_unused]] std::span<const std::byte> file,
               [[maybe_unused]] const std::vector<std::string>& names,
               [[maybe_unused]] size_t position, [[maybe_unused]] size_t count) {
#ifdef CIRCLET_HAS_NNPACKAGE
  ZipArchive archive(file);
  return ParseNpy(archive.Extract(FindEntry(archive, names, position, count)).span());
#else
  Fail(ErrorCode::kUnsupported, "it is a zip archive, which this build does not read");
#endif
}

}  // namespace circlet
