#include "formats/package_config.h"

#include "base/text.h"

namespace circlet {

std::map<std::string, std::string> PackageConfig(const Graph& graph) {
  std::map<std::string, std::string> settings;
  for (const Metadata& metadata : graph.metadata) {
    if (graph.format != "nnpackage" || metadata.name != kPackageConfigName) continue;
    for (std::string_view line : TrimmedLines(AsText(metadata.bytes))) {
      line = line.substr(0, line.find('#'));
      const size_t equals = line.find('=');
      if (equals == std::string_view::npos) continue;
      const std::string_view value = Trimmed(line.substr(equals + 1));
      if (!value.empty()) settings[std::string(Trimmed(line.substr(0, equals)))] = value;
    }
  }
  return settings;
}

}  // namespace circlet
