#include <filesystem>
#include <set>

#include "api/cpp/internals.h"
#include "arrays.h"
#include "base/error.h"
#include "commands.h"
#include "inputs.h"
#include "labels.h"
#include "output_files.h"
#include "results.h"
#include "runner.h"

namespace circlet::cli {
namespace {

// The outputs, then the tensors that `--tensor` names.
std::vector<Result> RunOnce(Runner& runner, const std::vector<Array>& inputs,
                            const std::set<int>& tensors) {
  runner.SetInputs(inputs);
  runner.Run();
  std::vector<Result> results;
  for (const TensorInfo& info : runner.entry().outputs()) {
    const auto index = static_cast<int>(results.size());
    results.push_back({"output", index, info, ArrayOf(runner.session().output(index))});
  }
  const Graph& graph = Internals::GraphOf(runner.compiled().model());
  for (const int tensor : tensors) {
    Array array = ArrayOf(runner.session().tensor(tensor));
    results.push_back(
        {"tensor", tensor, Internals::Describe(graph.subgraphs[0], tensor), std::move(array)});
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

void Write(const std::vector<Result>& results, const std::filesystem::path& folder) {
  OutputFiles files;
  for (const Result& result : results) {
    const Array& array = result.array;
    files.Add(folder / Format("{}_{}.npy", result.kind, result.number),
              EncodeNpy(array.dtype, array.shape, array.bytes));
  }
  files.Commit();
}

}  // namespace

void Run(const Arguments& arguments) {
  const Model model = Model::Load(arguments.model);
  // The files first: compiling can take a while.
  const Entry entry(model, arguments.signature);
  const std::vector<Array> inputs = LoadInputs(entry, arguments);
  std::optional<Labels> labels;
  if (!arguments.labels.empty()) labels = Labels::Load(arguments.labels);
  const std::vector<int>& kept = arguments.compile.keep_tensors;
  const std::set<int> tensors(kept.begin(), kept.end());
  RequireArgument(tensors.empty() || entry.subgraph() == 0,
                  "--tensor reads the main subgraph, but signature '{}' is subgraph {}",
                  arguments.signature, entry.subgraph());

  Runner runner(model, arguments);
  const std::vector<Result> results =
      arguments.sequence ? RunSequence(runner, inputs, tensors) : RunOnce(runner, inputs, tensors);
  runner.PrintWarnings();

  const auto rankings = labels ? labels->Rank(results) : std::vector<Labels::Ranking>();
  if (!arguments.output_dir.empty()) Write(results, arguments.output_dir);
  PrintRankings(rankings);
  for (const Result& result : results) {
    if (rankings.empty() || result.kind != "output") PrintSummary(result);
  }
}

}  // namespace circlet::cli
