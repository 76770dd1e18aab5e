#include "compare/comparison.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "common/arrays.h"
#include "common/print.h"
#include "compare/matching.h"
#include "compare/same_inputs.h"
#include "inspect/plan_report.h"

namespace circlet::cli {
namespace {

// Sums in another order differ by about 1e-6, and a deep model adds those up.
constexpr double kFloatTolerance = 1e-4;
// A signal-to-noise ratio of 20 dB, below which quantization tends to cost accuracy.
constexpr double kTwinTolerance = 0.1;

// A model, and how to compile it.
struct Contender {
  Model model;
  Arguments arguments;

  std::vector<Layer> Layers() const { return LayersOf(model); }
  Entry entry() const { return {model, arguments.signature}; }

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
  arguments.timings.clear();
  return arguments;
}

double ToleranceFor(DataType type, const Arguments& arguments) {
  if (arguments.tolerance) return *arguments.tolerance;
  if (!arguments.twin.empty()) return kTwinTolerance;
  return kIntegerTypes.Contains(type) || type == DataType::kBool ? 0 : kFloatTolerance;
}

Array Read(Runner& runner, const Layer& layer) {
  const Session& session = runner.session();
  return ArrayOf(layer.node < 0 ? session.output(layer.number) : session.tensor(layer.number));
}

ComparedTensor CompareTensor(const Match& match, Runner& baseline, Runner& candidate) {
  const Layer& a = *match.baseline;
  const Layer& b = *match.candidate;
  const Array expected = Read(baseline, a);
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
                          ? DifferenceOf(RealValues(expected, a.info), RealValues(actual, b.info))
                          : Difference{.relative_error = INFINITY, .max_error = INFINITY};
  return tensor;
}

std::vector<std::string> BackendsUsed(Runner& runner) {
  std::vector<std::string> ids;
  for (const PlanReport& plan : ReportPlans(runner)) {
    for (const StepReport& step : plan.steps) {
      const bool known = std::find(ids.begin(), ids.end(), step.backend) != ids.end();
      if (step.kind == "kernel" && !known) ids.push_back(step.backend);
    }
  }
  return ids;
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
  auto match = matches.begin();
  for (const Layer& layer : baseline_layers) {
    if (match == matches.end() || match->baseline != &layer) {
      comparison.unmatched.push_back(layer.info.name);
      continue;
    }
    comparison.tensors.push_back(CompareTensor(*match++, a, b));
    comparison.tensors.back().tolerance = ToleranceFor(layer.info.type, candidate.arguments);
  }
  comparison.baseline.backends = BackendsUsed(a);
  comparison.candidate.backends = BackendsUsed(b);
}

}  // namespace

Comparison RunComparison(const Arguments& arguments) {
  const bool twins = !arguments.twin.empty();
  const Contender baseline{Model::Load(arguments.model), BaselineArguments(arguments)};
  const Contender candidate{twins ? Model::Load(arguments.twin) : baseline.model, arguments};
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
