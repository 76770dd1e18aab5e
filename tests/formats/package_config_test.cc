// Packages themselves are tried in tests/cli.

#include "formats/package_config.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>

#include "base/text.h"
#include "formats/load.h"
#include "formats/model_file.h"

namespace circlet::test {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(PackageConfig, HoldsTheSettingsOfTheFirstFile) {
  std::string folder = testing::TempDir() + "package-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  std::filesystem::create_directory(folder + "/metadata");
  std::ofstream(folder + "/m.tflite") << AsText(ModelFile().Finish());
  std::ofstream(folder + "/metadata/MANIFEST")
      << R"({"models": ["m.tflite"], "configs": ["a.cfg", "b.cfg"]})";
  std::ofstream(folder + "/metadata/a.cfg")
      << "\xef\xbb\xbf BACKENDS\t= cpu;ref # first\r\n#A=1\r\nEMPTY=\r\nnothing\r\nB=x=y";
  std::ofstream(folder + "/metadata/b.cfg") << "C=1";
  EXPECT_THAT(PackageConfig(LoadGraph(folder)),
              ElementsAre(Pair("B", "x=y"), Pair("BACKENDS", "cpu;ref")));
  std::filesystem::remove_all(folder);
}

}  // namespace
}  // namespace circlet::test
