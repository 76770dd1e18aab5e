#include "common/files.h"

#include <filesystem>
#include <set>

#include "base/error.h"
#include "base/output_files.h"

namespace circlet::cli {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> FilesRead(const Model& model, const Arguments& arguments) {
  std::vector<std::string> paths = arguments.custom_op_libraries;
  paths.insert(paths.end(), {arguments.model, arguments.labels, arguments.timings});
  for (const NamedBytes& file : model.files())
    paths.push_back(fs::path(arguments.model) / file.name);
  for (const std::string& input : arguments.inputs) {
    paths.push_back(input);
    // Any "=" may be the one that ends the input's name.
    for (size_t i = input.find('='); i != std::string::npos; i = input.find('=', i + 1)) {
      paths.push_back(input.substr(i + 1));
    }
  }
  return paths;
}

}  // namespace

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Model LoadModel(const std::string& path, const Arguments& arguments) {
  return Model::Load(path, arguments.load);
}

void RequireSafeToWrite(const std::vector<std::string>& outputs, const Model& model,
                        const Arguments& arguments) {
  const std::vector<std::string> inputs = FilesRead(model, arguments);
  std::set<fs::path> targets;
  for (const std::string& output : outputs) {
    std::error_code ignored;
    if (output.empty() || fs::is_other(output, ignored)) continue;
    RequireNotAmong(output, inputs);
    const fs::path target = fs::weakly_canonical(fs::absolute(output), ignored);
    RequireArgument(target.empty() || targets.insert(target).second,
                    "will not write two results to {}", output);
  }
}

}  // namespace circlet::cli
