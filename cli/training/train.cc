#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/mapped_file.h"
#include "base/output_files.h"
#include "base/text.h"
#include "commands.h"
#include "common/arrays.h"
#include "common/files.h"
#include "common/json.h"
#include "common/print.h"
#include "common/runner.h"
#include "inputs/inputs.h"
#include "run/progress.h"
#include "training/samples.h"

namespace circlet::cli {
namespace {

using enum DataType;

struct Targets {
  std::vector<Array> arrays;
  std::vector<std::string> class_names = {};  // From a folder, unless they are the model's own.
  int new_classes = 0;                        // For a new last layer, if one is needed.
};

Array LabelArray(const Shape& shape, const std::vector<int32_t>& labels) {
  const auto bytes = std::as_bytes(std::span(labels));
  return {kInt32, shape, {bytes.begin(), bytes.end()}};
}

bool IsInSubfolder(const std::string& name) { return name.find('/') != std::string::npos; }

// So that "10" comes after "9".
std::pair<size_t, std::string> ClassOrder(const std::string& name) {
  return {name.find_first_not_of("0123456789") == std::string::npos ? name.size() : SIZE_MAX, name};
}

std::vector<std::string> KnownClasses(const Model& model, const Entry& entry,
                                      const Arguments& arguments) {
  if (arguments.labels.empty())
    return entry.subgraph() == 0 ? model.labels(0) : std::vector<std::string>();
  const MappedFile file(arguments.labels);
  const std::vector<std::string_view> lines = TrimmedLines(AsText(file.bytes()));
  return {lines.begin(), lines.end()};
}

// A subfolder's name is its class. Those that the model knows keep their numbers.
Targets TargetsOfFolders(const std::vector<std::string>& files, std::vector<std::string> known,
                         int64_t model_classes, bool replaces_layer) {
  const auto class_of = [](const std::string& file) { return file.substr(0, file.find('/')); };
  std::set<std::pair<size_t, std::string>> found;
  for (const std::string& file : files) found.insert(ClassOrder(class_of(file)));
  RequireArgument(found.size() > 1,
                  "the folder has {} with files; expected one for each of two or "
                  "more classes",
                  Counted(found.size(), "subfolder"));
  Targets targets;
  const auto is_known = [&](const auto& entry) {
    return std::ranges::count(known, entry.second) != 0;
  };
  if (replaces_layer || std::ssize(known) != model_classes || std::ssize(found) != model_classes ||
      !std::ranges::all_of(found, is_known)) {
    const bool differ = !known.empty() || std::ssize(found) != model_classes;
    known.clear();
    for (const auto& [order, name] : found) known.push_back(name);
    targets.class_names = known;
    if (differ) targets.new_classes = static_cast<int>(known.size());
  }
  std::vector<int32_t> labels;
  for (const std::string& file : files) {
    labels.push_back(
        static_cast<int32_t>(std::ranges::find(known, class_of(file)) - known.begin()));
  }
  targets.arrays.push_back(LabelArray({std::ssize(labels)}, labels));
  return targets;
}

// Integers become int32 labels, and other numbers float32.
Targets TargetsOfFiles(const std::vector<std::string>& paths, int64_t model_classes) {
  Targets targets;
  for (const std::string& path : paths) {
    const Array given = LoadNpy(path);
    RequireArgument(kRealTypes.Contains(given.dtype), "{} holds {}; expected numbers", path,
                    given.dtype);
    const DataType type = kIntegerTypes.Contains(given.dtype) ? kInt32 : kFloat32;
    Array& array = targets.arrays.emplace_back(Array{type, given.shape, {}});
    array.bytes.resize(ByteSize(type, given.shape.elements()));
    std::byte* to = array.bytes.data();
    double largest = 0;
    for (const auto value : RealValues(given, {})) {
      StoreAs(type, static_cast<double>(value), std::exchange(to, to + ElementSize(type)));
      largest = std::max(largest, static_cast<double>(value));
    }
    // Labels of which there are fewer than their number says are more likely a mistake.
    const bool has_more = type == kInt32 && largest >= static_cast<double>(model_classes) &&
                          largest < static_cast<double>(given.shape.elements());
    if (targets.arrays.size() == 1 && has_more) targets.new_classes = static_cast<int>(largest) + 1;
  }
  return targets;
}

Loss LossFor(const Array& target, const Model& model, const Entry& entry, const std::string& name) {
  const Loss named = name.empty() ? Loss::kCrossEntropy : LossNamed(name);
  if (target.dtype == kInt32) {
    RequireArgument(named != Loss::kMeanSquaredError, "--loss mse needs float targets");
    return Loss::kSparseCrossEntropy;
  }
  const bool ends_in_softmax =
      std::ranges::any_of(model.subgraph(entry.subgraph()).nodes, [&](const NodeInfo& node) {
        return node.op == "SOFTMAX" && node.outputs == std::vector{entry.outputs()[0].index};
      });
  return !name.empty() || ends_in_softmax ? named : Loss::kMeanSquaredError;
}

void PrintEpoch(const Epoch& epoch, const Arguments& arguments) {
  Json json = {{"epoch", epoch.number}, {"seconds", epoch.seconds}};
  std::string line = Format("epoch {}/{}", epoch.number, arguments.training.fit.epochs);
  const auto add = [&](const Score& score, const std::string& key, const std::string& label) {
    json[key + "loss"] = score.loss;
    line += Format("  {}loss {:.4f}", label, score.loss);
    if (!score.accuracy) return;
    json[key + "accuracy"] = *score.accuracy;
    line += Format("  {}accuracy {:.2f}%", label, 100 * *score.accuracy);
  };
  add(epoch.training, "", "");
  if (epoch.validation) add(*epoch.validation, "validation_", "validation ");
  arguments.json ? PrintJson(json, -1) : Print("{}  {:.1f} s", line, epoch.seconds);
  std::fflush(stdout);
}

void RunEpochs(Trainer& trainer, const Dataset& inputs, const Targets& targets,
               const Arguments& arguments) {
  std::vector<TensorView> views(targets.arrays.size());
  std::ranges::transform(targets.arrays, views.begin(), ViewOf);
  const Dataset expected = SamplesIn({views}, trainer.targets());
  RequireArgument(expected.size == inputs.size, "there are {} and {}",
                  Counted(inputs.size, "sample"), Counted(expected.size, "target"));
  const auto sample = [&](size_t index) {
    std::vector<TensorView> tensors = inputs.sample(index);
    for (const TensorView& target : expected.sample(index)) tensors.push_back(target);
    return tensors;
  };
  std::optional<ProgressBar> progress;
  FitOptions options = arguments.training.fit;
  options.on_batch = [&](size_t done, size_t total) {
    if (!progress) progress.emplace(total - done + 1);
    progress->Advance();
  };
  options.on_epoch = [&](const Epoch& epoch) {
    progress.reset();
    PrintEpoch(epoch, arguments);
  };
  Fit(trainer, {inputs.size, sample}, options);
}

}  // namespace

void Train(const Arguments& arguments) {
  const TrainingArguments& given = arguments.training;
  TrainOptions options = given.train;
  options.optimizer = OptimizerNamed(given.optimizer);
  options.signature = arguments.signature;
  options.compile = CompileOptionsOf(arguments);
  const Model model = LoadModel(arguments.model, arguments);
  const Entry entry(model, arguments.signature);
  RequireArgument(!entry.outputs().empty(), "the model has no output");
  const bool by_folder = given.targets.empty();
  if (by_folder && std::ranges::none_of(InputPaths(entry, arguments), IsFolder)) {
    throw UsageError(
        "--target is needed, unless --input is a folder with a subfolder for each class");
  }
  const std::string labels_path =
      by_folder ? std::filesystem::path(given.output).replace_extension(".labels.txt").string()
                : "";
  CheckOutputs({given.output, given.fit.checkpoint}, model, arguments);

  const Samples samples = LoadSamples(model, entry, arguments, by_folder ? IsInSubfolder : nullptr);
  const int64_t classes = Shape(entry.outputs()[0].shape).back();
  const Targets targets =
      by_folder ? TargetsOfFolders(samples.names, KnownClasses(model, entry, arguments), classes,
                                   options.classes != 0)
                : TargetsOfFiles(given.targets, classes);
  if (!targets.class_names.empty()) CheckOutputs({labels_path}, model, arguments);
  options.loss = LossFor(targets.arrays[0], model, entry, given.loss);
  if (options.classes == 0) options.classes = targets.new_classes;
  // A quantized output cannot have a loss, so such a model always gets a float last layer.
  if (options.classes == 0 && IsQuantized(entry.outputs()[0]))
    options.classes = static_cast<int>(classes);
  for (size_t i = 0; i < targets.arrays.size(); ++i) options.outputs.push_back(static_cast<int>(i));
  for (const TensorView& input : samples.data.sample(0)) {
    options.input_shapes.emplace_back(input.shape.begin(), input.shape.end());
  }

  Trainer trainer(model, options);
  size_t weights = 0;
  for (const Parameter& parameter : trainer.parameters()) weights += parameter.values.size();
  if (!arguments.json) {
    Print("training {} on {}{}", Counted(weights, "weight"), Counted(samples.data.size, "sample"),
          options.classes == 0 ? ""
                               : Format(", with a new last layer for {} classes", options.classes));
  }
  RunEpochs(trainer, samples.data, targets, arguments);
  // The trainer is gone before the file is made, so that their memory does not add up.
  const Model trained = Trainer(std::move(trainer)).ToModel();
  trained.Save(given.output);
  if (!targets.class_names.empty())
    WriteWholeFile(labels_path, Join(targets.class_names, "\n") + "\n");
  if (!arguments.json)
    Print("wrote {}{}", given.output, targets.class_names.empty() ? "" : " and " + labels_path);
}

}  // namespace circlet::cli
