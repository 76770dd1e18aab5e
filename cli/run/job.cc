#include "run/job.h"

#include <fnmatch.h>

#include <filesystem>

#include "base/error.h"
#include "base/output_files.h"
#include "common/arrays.h"
#include "common/files.h"
#include "common/print.h"
#include "inputs/inputs.h"

namespace circlet::cli {
namespace {

std::vector<Result> RunOnce(Runner& runner, const std::vector<Array>& inputs,
                            const std::set<int>& tensors) {
  runner.SetInputs(inputs);
  runner.Run();
  std::vector<Result> results;
  for (const TensorInfo& info : runner.entry().outputs()) {
    const auto index = static_cast<int>(results.size());
    results.push_back({"output", index, info, ArrayOf(runner.session().output(index))});
  }
  for (const int tensor : tensors) {
    Array array = ArrayOf(runner.session().tensor(tensor));
    results.push_back({"tensor", tensor, runner.compiled().model().subgraph(0).tensors[tensor],
                       std::move(array)});
  }
  return results;
}

std::vector<Result> RunSequence(Runner& runner, const std::vector<Array>& stacked,
                                const std::set<int>& tensors) {
  std::vector<Result> results;
  std::vector<std::vector<Array>> steps;  // For each result.
  for (int64_t step = 0; step < stacked[0].shape[0]; ++step) {
    std::vector<Array> inputs;
    for (const Array& input : stacked) inputs.push_back(StepOf(input, step));
    try {
      results = RunOnce(runner, inputs, tensors);
    } catch (...) {
      RethrowAt(Format("step {}", step));
    }
    steps.resize(results.size());
    for (size_t i = 0; i < results.size(); ++i) steps[i].push_back(std::move(results[i].array));
  }
  for (size_t i = 0; i < results.size(); ++i) results[i].array = Stack(steps[i]);
  return results;
}

// The files of the folder that are named as results are.
std::set<std::string> ResultsIn(const std::filesystem::path& folder) {
  std::set<std::string> paths;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(folder, missing)) {
    const std::string name = entry.path().filename();
    if ((fnmatch("output_+([0-9]).npy", name.c_str(), FNM_EXTMATCH) == 0 ||
         fnmatch("tensor_+([0-9]).npy", name.c_str(), FNM_EXTMATCH) == 0) &&
        entry.is_regular_file(missing)) {
      paths.insert(folder / name);
    }
  }
  return paths;
}

}  // namespace

Job::Job(const Arguments& arguments)
    : arguments_(arguments),
      model_(LoadModel(arguments.model, arguments)),
      entry_(model_, arguments.signature),
      metadata_(UsableMetadata(model_, entry_)),
      tensors_(arguments.compile.keep_tensors.begin(), arguments.compile.keep_tensors.end()) {
  RequireArgument(tensors_.empty() || entry_.subgraph() == 0,
                  "--tensor reads the main subgraph, but signature '{}' is subgraph {}",
                  arguments.signature, entry_.subgraph());
  entry_.ShapesFrom(arguments.shapes);  // A mistake in these is not to be blamed on a file.
  if (arguments.labels.empty()) {
    ReadPackedLabels();
  } else {
    labels_ = Labels::Load(arguments.labels);
  }
}

void Job::ReadPackedLabels() {
  for (size_t i = 0; i < metadata_.outputs.size(); ++i) {
    const TensorMetadata& output = metadata_.outputs[i];
    const bool scores = output.value_labels.empty();
    const std::string& name = scores ? output.axis_labels : output.value_labels;
    if (name.empty() || (scores && !IsClassifier(entry_.outputs()[i].shape))) continue;
    try {
      packed_labels_.push_back({i, scores, {model_.packed_file(name), name}});
    } catch (const Error& error) {
      PrintWarning(Format("not using the model's labels: {}", error.what()));
    }
  }
}

void Job::Label(std::vector<Result>& results) {
  if (labels_) labels_->RankFirst(results);
  for (auto packed = packed_labels_.begin(); packed != packed_labels_.end();) {
    Result& result = results[packed->output];
    if (!packed->scores) {
      packed->labels.Name(result);
    } else if (!packed->labels.Rank(result)) {
      PrintWarning(Format("not using the model's labels: they do not fit output {} of shape {}",
                          result.number, result.array.shape));
      packed = packed_labels_.erase(packed);
      continue;
    }
    ++packed;
  }
}

Runner& Job::Compile() { return runner_ ? *runner_ : runner_.emplace(model_, arguments_); }

std::vector<Result> Job::Run(const std::vector<std::string>& paths) {
  // The files first: compiling can take a while.
  const std::vector<Array> inputs = LoadInputs(paths, entry_, metadata_, arguments_);
  Runner& runner = Compile();
  runner.session().ResetState();
  std::vector<Result> results = arguments_.sequence ? RunSequence(runner, inputs, tensors_)
                                                    : RunOnce(runner, inputs, tensors_);
  runner.PrintWarnings();
  Label(results);
  return results;
}

void Job::Write(const std::vector<Result>& results, const std::string& folder) const {
  OutputFiles files;
  std::set<std::string> outdated = ResultsIn(folder);
  RequireSafeToWrite({outdated.begin(), outdated.end()}, model_, arguments_);
  for (const Result& result : results) {
    const Array& array = result.array;
    const std::string path =
        std::filesystem::path(folder) / Format("{}_{}.npy", result.kind, result.number);
    files.Add(path, EncodeNpy(array.dtype, array.shape, array.bytes));
    outdated.erase(path);
  }
  for (const std::string& path : outdated) files.Remove(path);
  files.Commit();
}

}  // namespace circlet::cli
