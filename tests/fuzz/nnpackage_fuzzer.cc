// A zip's checksums stop nearly every mutation before the MANIFEST is read. So input that is not a
// zip is taken for the MANIFEST, and after a null byte the configuration, of a folder that holds
// the models of CIRCLET_FUZZ_PACKAGE.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "api/cpp/internals.h"
#include "base/error.h"
#include "formats/package_config.h"
#include "fuzz/exercise.h"

namespace {

namespace fs = std::filesystem;

struct Folder {
  Folder() {
    const char* seed = std::getenv("CIRCLET_FUZZ_PACKAGE");
    circlet::RequireArgument(seed != nullptr, "CIRCLET_FUZZ_PACKAGE is not set");
    fs::copy(seed, path, fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  }
  ~Folder() { fs::remove_all(path); }

  // Some file systems write to the disk at once when a file is truncated.
  void Replace(const char* name, std::string_view contents) const {
    fs::remove(path / name);
    std::ofstream(path / name) << contents;
  }

  fs::path path = fs::temp_directory_path() / circlet::Format("circlet-fuzz-{}", getpid());
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Folder folder;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (text.starts_with("PK")) {
    circlet::test::ExerciseFile(std::as_bytes(std::span(data, size)), {});
    return 0;
  }
  const std::string_view manifest = text.substr(0, text.find('\0'));
  folder.Replace("metadata/MANIFEST", manifest);
  folder.Replace("metadata/config.cfg", text.substr(std::min(size, manifest.size() + 1)));
  try {
    const circlet::Model model = circlet::Model::Load(folder.path);
    circlet::test::Exercise(model, {});
    circlet::PackageConfig(circlet::Internals::GraphOf(model));
  } catch (const circlet::Error&) {
    return 0;
  }
  return 0;
}
