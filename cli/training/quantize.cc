#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "commands.h"
#include "common/files.h"
#include "common/json.h"
#include "common/print.h"
#include "common/runner.h"
#include "run/progress.h"
#include "training/samples.h"

namespace circlet::cli {
namespace {

constexpr size_t kLayersShown = 5;

std::string Percent(double share) { return Format("{:.3g}%", 100 * share); }

void PrintReport(const QuantizedModel& result, const std::string& path) {
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(path, error);
  Print("wrote {}{}", path, error ? "" : Format(" ({})", ByteCount(bytes)));
  if (result.outputs.empty()) {
    Print("\nThe model does not run on seeded inputs; give --input to measure its error.");
  } else {
    Print("\nError against float, on {}:", result.samples_measured == 0
                                               ? "a seeded input (give --input for real ones)"
                                               : Counted(result.samples_measured, "sample"));
  }
  Table outputs;
  for (const OutputError& output : result.outputs) {
    outputs.push_back(
        {Format("output {} '{}'", outputs.size(), output.name), Percent(output.error)});
  }
  PrintTable(outputs, "  ");
  Table layers = {{"node", "operator", "loss", "precision", "name"}};
  for (size_t i = 0; i < std::min(result.layers.size(), kLayersShown); ++i) {
    const LayerLoss& layer = result.layers[i];
    layers.push_back(
        {Format("{}{}", layer.subgraph == 0 ? "" : Format("{}:", layer.subgraph), layer.node),
         layer.op, Percent(layer.loss), layer.precision, layer.name});
  }
  Print("\nLayers that lose most:");
  PrintTable(layers, "  ");
  const auto widened = std::ranges::count(result.layers, true, &LayerLoss::widened);
  if (widened > 0)
    Print("\n--max-error kept {} of {} layers wider.", widened, result.layers.size());
}

Json JsonOf(const QuantizedModel& result) {
  Json json = {{"samples_measured", result.samples_measured},
               {"outputs", Json::array()},
               {"layers", Json::array()}};
  for (const OutputError& output : result.outputs) {
    json["outputs"].push_back({{"name", output.name}, {"error", output.error}});
  }
  for (const LayerLoss& layer : result.layers) {
    json["layers"].push_back({{"subgraph", layer.subgraph},
                              {"node", layer.node},
                              {"name", layer.name},
                              {"operator", layer.op},
                              {"loss", layer.loss},
                              {"precision", layer.precision},
                              {"widened", layer.widened}});
  }
  return json;
}

}  // namespace

void Quantize(const Arguments& arguments) {
  QuantizeOptions options = arguments.training.quantize;
  options.recipe = RecipeNamed(arguments.training.recipe);
  options.compile = CompileOptionsOf(arguments);
  const bool calibrates = options.recipe == Recipe::kInt8 || options.recipe == Recipe::kInt16x8;
  if (calibrates && arguments.inputs.empty()) {
    throw UsageError(
        Format("--recipe {} needs --input, to calibrate with", arguments.training.recipe));
  }
  const Model model = LoadModel(arguments.model, arguments);
  CheckOutputs({arguments.training.output}, model, arguments);
  const Entry entry(model, "");
  const Samples samples =
      arguments.inputs.empty() ? Samples() : LoadSamples(model, entry, arguments);

  // Calibrating is one pass over the samples. How many runs follow it is not known.
  ProgressBar progress(samples.data.size);
  options.on_run = [&](size_t runs) {
    if (calibrates && runs <= samples.data.size) progress.Advance();
  };
  const QuantizedModel result = QuantizeModel(model, options, samples.data);
  progress.Erase();
  result.model.Save(arguments.training.output);
  arguments.json ? PrintJson(JsonOf(result)) : PrintReport(result, arguments.training.output);
}

}  // namespace circlet::cli
