#include "compare/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "common/arrays.h"
#include "common/files.h"
#include "common/print.h"
#include "compare/matching.h"
#include "compare/same_inputs.h"
#include "compare/saved_outputs.h"
#include "compare/tolerance.h"
#include "inputs/inputs.h"

namespace circlet::cli {
namespace {

// A model, and how to compile it.
struct Contender {
  Model model;
  Arguments arguments;

  std::vector<Layer> Layers() const { return LayersOf(model); }
  Entry entry() const { return {model, arguments.signature}; }

  Tolerances tolerances() const {
    return {model, entry().subgraph(), arguments.compile.precision == Precision::kFast};
  }

  Runner Keeping(const std::vector<Layer>& layers) const {
    Arguments keeping = arguments;
    for (const Layer& layer : layers) {
      if (layer.node >= 0) keeping.compile.keep_tensors.push_back(layer.number);
    }
    return {model, keeping};
  }
};

// The options that place nodes are the candidate's alone.
Arguments BaselineArguments(Arguments arguments) {
  if (arguments.twin.empty()) arguments.compile.backends = {"ref"};
  if (!arguments.against.empty()) arguments.compile.backends = arguments.against;
  arguments.compile.placement.clear();
  arguments.compile.executor = Executor::kLinear;
  arguments.compile.precision = Precision::kExact;
  arguments.timings.clear();
  return arguments;
}

Array Read(Runner& runner, const Layer& layer) {
  const Session& session = runner.session();
  return ArrayOf(layer.node < 0 ? session.output(layer.number) : session.tensor(layer.number));
}

ComparedTensor CompareTensor(const Match& match, const Array& expected, Runner& candidate) {
  const Layer& a = *match.baseline;
  const Layer& b = *match.candidate;
  const Array actual = Read(candidate, b);
  ComparedTensor tensor{
      .kind = a.node < 0 ? "output" : "tensor",
      .number = a.number,
      .name = a.info.name,
      .node = a.node,
      .op = a.op,
      .shape = expected.shape,
      .candidate_number = b.number,
      .candidate_name = b.info.name,
      .candidate_shape = actual.shape,
      .matched_by_name = match.by_name,
      .scale = IsQuantized(b.info) && b.info.scales.size() == 1 ? b.info.scales[0] : 0};
  tensor.difference = expected.shape == actual.shape
                          ? DifferenceOf(expected, a.info, actual, b.info)
                          : Difference{.relative_error = INFINITY, .max_error = INFINITY};
  return tensor;
}

void RunAndCompare(const Contender& baseline, const std::vector<Layer>& baseline_layers,
                   const Contender& candidate, const std::vector<Layer>& candidate_layers,
                   Comparison& comparison) {
  Runner a = baseline.Keeping(baseline_layers);
  Runner b = candidate.Keeping(candidate_layers);
  SetSameInputs(a, b, candidate.arguments);
  for (Runner* runner : {&a, &b}) {
    runner->Run();
    runner->PrintWarnings();
  }
  const std::vector<Match> matches = MatchLayers(baseline_layers, candidate_layers);
  const Tolerances tolerances = candidate.tolerances();
  const Arguments& arguments = candidate.arguments;
  auto match = matches.begin();
  for (const Layer& layer : baseline_layers) {
    if (match == matches.end() || match->baseline != &layer) {
      comparison.unmatched.push_back(layer.info.name);
      continue;
    }
    comparison.tensors.push_back(CompareTensor(*match++, Read(a, layer), b));
    comparison.tensors.back().tolerance = arguments.tolerance.value_or(
        arguments.twin.empty() ? tolerances.For(layer.info) : kQuantizationTolerance);
  }
  comparison.baseline.backends = a.session().backends();
  comparison.candidate.backends = b.session().backends();
}

// Saved floats stand for the real values of a quantized output.
Comparison CompareWithSaved(const Contender& candidate) {
  const Arguments& arguments = candidate.arguments;
  Runner runner(candidate.model, arguments);
  const std::vector<Array> saved = LoadSavedOutputs(arguments.expected, runner.entry());
  runner.SetInputs(LoadInputs(runner, arguments));
  runner.Run();
  runner.PrintWarnings();
  Comparison comparison{{Join(arguments.expected)}, {arguments.model, runner.session().backends()}};
  const Tolerances tolerances = candidate.tolerances();
  const bool quantized = HasQuantizedWeights(candidate.model);
  for (const Layer& layer : OutputLayers(runner.entry().outputs())) {
    const Array& expected = saved[layer.number];
    RequireArgument(kRealTypes.Contains(expected.dtype),
                    "saved output {} holds {}; expected numbers", layer.number, expected.dtype);
    ComparedTensor& tensor =
        comparison.tensors.emplace_back(CompareTensor({&layer, &layer, true}, expected, runner));
    const bool of_floats =
        !kIntegerTypes.Contains(expected.dtype) && (quantized || IsQuantized(layer.info));
    tensor.tolerance = arguments.tolerance.value_or(of_floats ? kQuantizationTolerance
                                                              : tolerances.For(layer.info));
  }
  RequireArgument(!comparison.tensors.empty(), "{} has no output of numbers", arguments.model);
  return comparison;
}

}  // namespace

Comparison RunComparison(const Arguments& arguments) {
  const bool twins = !arguments.twin.empty();
  const Model model = LoadModel(arguments.model, arguments);
  if (!arguments.expected.empty()) return CompareWithSaved({model, arguments});
  const Contender baseline{model, BaselineArguments(arguments)};
  const Contender candidate{twins ? LoadModel(arguments.twin, arguments) : model, arguments};
  Comparison comparison{{arguments.model}, {twins ? arguments.twin : arguments.model}};
  if (baseline.entry().subgraph() == 0 && candidate.entry().subgraph() == 0) {
    RunAndCompare(baseline, baseline.Layers(), candidate, candidate.Layers(), comparison);
  } else {
    PrintWarning("only outputs are compared outside the main subgraph");
  }
  RunAndCompare(baseline, OutputLayers(baseline.entry().outputs()), candidate,
                OutputLayers(candidate.entry().outputs()), comparison);
  RequireArgument(!comparison.tensors.empty(),
                  "there is nothing to compare: no tensor of numbers in {} matches one in {}",
                  comparison.baseline.model, comparison.candidate.model);
  return comparison;
}

}  // namespace circlet::cli
