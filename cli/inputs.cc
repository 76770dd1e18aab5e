#include "inputs.h"

#include <cctype>
#include <filesystem>
#include <random>

#include "arrays.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "base/text.h"
#include "graph/tensor_type.h"
#include "picture.h"
#include "print.h"

namespace circlet::cli {
namespace {

using Bytes = std::span<const std::byte>;

std::string ExtensionOf(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  return extension;
}

Array ReadNpy(Bytes file, const TensorInfo& input, const std::optional<Shape>& shape,
              bool sequence) {
  Array array = ParseNpy(file);
  RequireArgument(array.dtype == input.type, "it holds {}{}; expected {}", array.dtype, array.shape,
                  TypeOf(input));
  RequireArgument(!sequence || array.shape.rank() > std::ssize(input.shape),
                  "it has shape {}; --sequence expects an axis of steps before {}", array.shape,
                  input.shape);
  RequireArgument(!shape || *shape == (sequence ? array.shape.Without(0) : array.shape),
                  "it has shape {}, but --shape gives {}", array.shape, shape.value_or(Shape()));
  return array;
}

Array ReadRaw(Bytes file, DataType type, Shape shape, bool sequence) {
  if (type == DataType::kString) {
    RequireArgument(shape.elements() == 1 && !sequence,
                    "a file of text is a single string; expected a .npy of string{}", shape);
    return StringArray(shape, {AsText(file)});
  }
  const size_t size = ByteSize(type, shape.elements());
  const size_t steps = sequence && size != 0 ? file.size() / size : 1;
  RequireArgument(file.size() == steps * size,
                  "it has {}; expected a .npy, a PNG, a JPEG or {}{} raw bytes of {}{}",
                  Counted(file.size(), "byte"), sequence ? "steps of " : "the ", size, type, shape);
  if (sequence) shape = shape.Inserting(0, static_cast<int64_t>(steps));
  return {type, shape, {file.begin(), file.end()}};
}

Array ReadInput(const std::string& path, Bytes file, const TensorInfo& input,
                const std::optional<Shape>& shape, const Arguments& arguments) {
  const std::string extension = ExtensionOf(path);
  if (IsNpy(file) || extension == ".npy") return ReadNpy(file, input, shape, arguments.sequence);
  const Shape raw_shape = shape.value_or(input.shape);
  // Raw values can start as a picture does, and a string input may want the picture's own bytes.
  const bool fits_raw = file.size() == ByteSize(input.type, raw_shape.elements());
  const bool picture = extension == ".png" || extension == ".jpg" || extension == ".jpeg" ||
                       (IsPicture(file) && !fits_raw);
  if (!picture || input.type == DataType::kString) {
    return ReadRaw(file, input.type, raw_shape, arguments.sequence);
  }
  RequireArgument(!arguments.sequence, "a picture has no steps; --sequence expects a .npy");
  return ReadPicture(file, input, shape, arguments.normalization);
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

std::vector<Array> LoadInputs(const Entry& entry, const Arguments& arguments) {
  const auto paths = entry.Assign(arguments.inputs, "--input");
  const auto shapes = entry.ShapesFrom(arguments.shapes);
  RequireArgument(arguments.inputs.size() == paths.size(),
                  "--input is given {}, but the model has {}",
                  Counted(arguments.inputs.size(), "time"), entry.DescribeInputs());
  std::vector<Array> inputs;
  for (size_t i = 0; i < paths.size(); ++i) {
    const MappedFile file(*paths[i]);
    try {
      inputs.push_back(ReadInput(*paths[i], file.bytes(), entry.inputs()[i], shapes[i], arguments));
    } catch (...) {
      RethrowAt(Format("{}, for {}", *paths[i], entry.InputName(i)));
    }
  }
  if (arguments.sequence) CheckSteps(entry, inputs);
  return inputs;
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
