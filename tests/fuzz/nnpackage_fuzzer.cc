// A zip's checksums stop nearly every mutation before the MANIFEST is read. So input that is not a
// zip is taken for the MANIFEST of a folder that holds the models of CIRCLET_FUZZ_PACKAGE.

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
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

  fs::path path = fs::temp_directory_path() / circlet::Format("circlet-fuzz-{}", getpid());
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Folder folder;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (text.starts_with("PK")) {
    circlet::test::ExerciseFile(std::as_bytes(std::span(data, size)), size);
    return 0;
  }
  std::ofstream(folder.path / "metadata/MANIFEST") << text;
  try {
    circlet::test::Exercise(circlet::Model::Load(folder.path), "ref", size);
  } catch (const circlet::Error&) {
    return 0;
  }
  return 0;
}
