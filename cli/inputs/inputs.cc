#include "inputs/inputs.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <random>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "common/arrays.h"
#include "common/print.h"
#include "formats/npz.h"
#include "graph/tensor_type.h"
#include "inputs/image.h"
#include "inputs/picture.h"
#include "inputs/raw.h"

namespace circlet::cli {
namespace {

using Bytes = std::span<const std::byte>;

constexpr size_t kJpegHeaderBytes = 10;

std::string ExtensionOf(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  return extension;
}

Array Checked(Array array, const TensorInfo& input, const std::optional<Shape>& shape,
              bool sequence) {
  RequireArgument(array.dtype == input.type, "it holds {}{}; expected {}", array.dtype, array.shape,
                  TypeOf(input));
  RequireArgument(!sequence || array.shape.rank() > std::ssize(input.shape),
                  "it has shape {}; --sequence expects an axis of steps before {}", array.shape,
                  input.shape);
  RequireArgument(!shape || *shape == (sequence ? array.shape.Without(0) : array.shape),
                  "it has shape {}, but --shape gives {}", array.shape, shape.value_or(Shape()));
  return array;
}

// The options override the metadata, whose values suit real numbers and not plain integers.
Normalization NormalizationOf(size_t index, const Entry& entry, const SubgraphMetadata& metadata,
                              Normalization given) {
  const TensorInfo& input = entry.inputs()[index];
  if (metadata.inputs.empty() || (kIntegerTypes.Contains(input.type) && !IsQuantized(input))) {
    return given;
  }
  if (given.mean.empty()) given.mean = metadata.inputs[index].mean;
  if (given.deviation.empty()) given.deviation = metadata.inputs[index].deviation;
  return given;
}

bool IsNpz(const std::string& path) { return ExtensionOf(path) == ".npz"; }

// Raw values can start as a JPEG does, whose signature is only three bytes.
bool IsPicture(Bytes file, const std::string& extension, bool fits_raw) {
  if (extension == ".png" || extension == ".jpg" || extension == ".jpeg" || IsPng(file))
    return true;
  const std::string_view start = AsText(file).substr(0, kJpegHeaderBytes);
  return IsJpeg(file) && (!fits_raw || start.ends_with("JFIF") || start.ends_with("Exif"));
}

Array ReadInput(const std::string& path, Bytes file, const TensorInfo& input,
                const std::optional<Shape>& shape, const Normalization& normalization,
                bool sequence) {
  const std::string extension = ExtensionOf(path);
  if (IsNpy(file) || extension == ".npy") return Checked(ParseNpy(file), input, shape, sequence);
  const Shape raw_shape = shape.value_or(input.shape);
  const bool fits_raw = file.size() == ByteSize(input.type, raw_shape.elements());
  // A string input may want the picture's own bytes.
  if (input.type == DataType::kString || !IsPicture(file, extension, fits_raw)) {
    return ReadRaw(file, extension, input, raw_shape, sequence);
  }
  RequireArgument(!sequence, "a picture has no steps; --sequence expects a .npy");
  return ReadPicture(file, input, shape, normalization);
}

void CheckSteps(const Entry& entry, const std::vector<Array>& inputs) {
  RequireArgument(!inputs.empty(), "--sequence needs a model with inputs");
  const int64_t steps = inputs[0].shape[0];
  RequireArgument(steps > 0, "{} has no steps", entry.InputName(0));
  for (size_t i = 1; i < inputs.size(); ++i) {
    RequireArgument(inputs[i].shape[0] == steps, "{} has {} steps; expected {}, as {} has",
                    entry.InputName(i), inputs[i].shape[0], steps, entry.InputName(0));
  }
}

}  // namespace

SubgraphMetadata UsableMetadata(const Model& model, const Entry& entry) {
  try {
    return model.tensor_metadata(entry.subgraph());
  } catch (const Error& error) {
    PrintWarning(Format("not using the model's metadata: {}", error.what()));
    return {};
  }
}

std::vector<std::string> InputPaths(const Entry& entry, const Arguments& arguments) {
  const auto assigned = entry.Assign(arguments.inputs, "--input");
  // An archive that is given without a name also serves the inputs that are left.
  const auto archive = std::ranges::find_if(arguments.inputs, [&](const std::string& argument) {
    return IsNpz(argument) && std::ranges::count(assigned, std::optional(argument)) != 0;
  });
  const bool has_archive = archive != arguments.inputs.end();
  RequireArgument(arguments.inputs.size() == assigned.size() || has_archive,
                  "--input is given {}, but the model has {}",
                  Counted(arguments.inputs.size(), "time"), entry.DescribeInputs());
  std::vector<std::string> paths;
  for (const auto& path : assigned) paths.push_back(path ? *path : *archive);
  return paths;
}

std::vector<Array> LoadInputs(const std::vector<std::string>& paths, const Entry& entry,
                              const SubgraphMetadata& metadata, const Arguments& arguments) {
  const auto shapes = entry.ShapesFrom(arguments.shapes);
  std::vector<Array> inputs;
  for (size_t i = 0; i < paths.size(); ++i) {
    const MappedFile file(paths[i]);
    try {
      if (IsNpz(paths[i])) {
        const auto position = std::count(paths.begin(), paths.begin() + i, paths[i]);
        Array array = ParseNpz(file.bytes(), entry.InputNames(i), position,
                               std::ranges::count(paths, paths[i]));
        inputs.push_back(
            Checked(std::move(array), entry.inputs()[i], shapes[i], arguments.sequence));
        continue;
      }
      inputs.push_back(ReadInput(paths[i], file.bytes(), entry.inputs()[i], shapes[i],
                                 NormalizationOf(i, entry, metadata, arguments.normalization),
                                 arguments.sequence));
    } catch (...) {
      RethrowAt(Format("{}, for {}", paths[i], entry.InputName(i)));
    }
  }
  if (arguments.sequence) CheckSteps(entry, inputs);
  return inputs;
}

std::vector<Array> LoadInputs(const Runner& runner, const Arguments& arguments) {
  const Entry& entry = runner.entry();
  return LoadInputs(InputPaths(entry, arguments), entry,
                    UsableMetadata(runner.compiled().model(), entry), arguments);
}

void LoadOrSeedInputs(Runner& runner, const Arguments& arguments) {
  if (!arguments.inputs.empty()) return runner.SetInputs(LoadInputs(runner, arguments));
  runner.Resize(runner.entry().ShapesFrom(arguments.shapes));
  SeedInputs(runner.entry(), runner.session());
}

void SeedInputs(const Entry& entry, Session& session) {
  std::mt19937 random;
  std::uniform_real_distribution<float> unit;
  for (size_t i = 0; i < entry.inputs().size(); ++i) {
    const MutableTensorView input = session.input(i);
    if (input.type == DataType::kFloat32) {
      for (float& value : input.As<float>()) value = unit(random);
    } else if (kQuantizedTypes.Contains(input.type) && !entry.inputs()[i].scales.empty()) {
      for (std::byte& byte : input.bytes) byte = static_cast<std::byte>(random() & 0xff);
    }
  }
}

}  // namespace circlet::cli
