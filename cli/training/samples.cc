#include "training/samples.h"

#include <algorithm>
#include <map>
#include <memory>

#include "base/error.h"
#include "base/output_files.h"
#include "common/files.h"
#include "inputs/inputs.h"
#include "run/batch.h"

namespace circlet::cli {
namespace {

// Decoded samples are kept for the next epoch, up to this much.
constexpr size_t kMostKeptBytes = size_t{256} << 20;

std::vector<TensorView> ViewsOf(const std::vector<Array>& arrays) {
  std::vector<TensorView> views(arrays.size());
  std::ranges::transform(arrays, views.begin(), ViewOf);
  return views;
}

struct FolderSamples {
  std::vector<std::string> names;
  std::map<size_t, std::vector<Array>> kept = {};
  size_t kept_bytes = 0;
  std::vector<Array> last = {};
};

}  // namespace

TensorView ViewOf(const Array& array) { return {array.dtype, array.shape.dims(), array.bytes}; }

Samples LoadSamples(const Model& model, const Entry& entry, const Arguments& arguments,
                    bool (*keep)(const std::string& name)) {
  const std::vector<std::string> paths = InputPaths(entry, arguments);
  const SubgraphMetadata metadata = UsableMetadata(model, entry);
  if (std::ranges::none_of(paths, IsFolder)) {
    const auto arrays =
        std::make_shared<std::vector<Array>>(LoadInputs(paths, entry, metadata, arguments));
    const Dataset data = SamplesIn({ViewsOf(*arrays)}, entry.inputs());
    RequireArgument(data.size > 0, "{} holds no samples", paths[0]);
    return {{data.size, [arrays, data](size_t index) { return data.sample(index); }}, {}};
  }
  const auto folder = std::make_shared<FolderSamples>();
  for (const std::filesystem::path& name : NamesUnder(paths)) {
    if (keep == nullptr || keep(name)) folder->names.push_back(name);
  }
  const auto sample = [=, &entry, &arguments](size_t index) {
    if (folder->kept.contains(index)) return ViewsOf(folder->kept[index]);
    std::vector<Array>& arrays =
        folder->kept_bytes < kMostKeptBytes ? folder->kept[index] : folder->last;
    arrays = LoadInputs(FilesFor(folder->names[index], paths), entry, metadata, arguments);
    for (size_t i = 0; i < arrays.size(); ++i) {
      // A file may leave out the batch axis.
      const Shape declared = entry.inputs()[i].shape;
      if (arrays[i].shape.rank() + 1 == declared.rank())
        arrays[i].shape = arrays[i].shape.Inserting(0, 1);
      folder->kept_bytes += arrays[i].bytes.size();
    }
    return ViewsOf(arrays);
  };
  return {{folder->names.size(), sample}, folder->names};
}

void CheckOutputs(const std::vector<std::string>& outputs, const Model& model,
                  const Arguments& arguments) {
  RequireSafeToWrite(outputs, model, arguments);
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    RequireNotAmong(output, arguments.training.targets);
    OutputFiles().Add(output, "");
  }
}

}  // namespace circlet::cli
