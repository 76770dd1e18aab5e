#include "compare/saved_outputs.h"

#include <filesystem>

#include "base/error.h"
#include "base/mapped_file.h"
#include "common/files.h"
#include "common/print.h"
#include "formats/npz.h"
#include "formats/zip.h"

namespace circlet::cli {

std::vector<Array> LoadSavedOutputs(const std::vector<std::string>& paths, const Entry& entry) {
  const size_t count = entry.outputs().size();
  std::vector<Array> arrays;
  for (size_t i = 0; i < count; ++i) {
    std::filesystem::path path = paths[paths.size() == count ? i : 0];
    const bool in_folder = IsFolder(path);
    if (in_folder) path /= Format("output_{}.npy", i);
    const MappedFile file(path);
    const bool archive = IsZip(file.bytes());
    RequireArgument(paths.size() == count || (paths.size() == 1 && (in_folder || archive)),
                    "--expected is given {}, but the model has {}", Counted(paths.size(), "time"),
                    Counted(count, "output"));
    try {
      arrays.push_back(archive ? ParseNpz(file.bytes(), entry.OutputNames(i), i, count)
                               : ParseNpy(file.bytes()));
    } catch (...) {
      RethrowAt(path.string());
    }
  }
  return arrays;
}

}  // namespace circlet::cli
