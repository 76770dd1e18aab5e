// Times a back end on a seeded network or a model file.
// Usage: gpu_bench mobilenet_v2|resnet50|smollm2|FILE BATCH BACKEND [fast] [KEY=VALUE...]
// Prints one line of JSON when ready, and one for each line that it then reads: the time of each
// step for "steps", and otherwise the median times of a run.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <optional>

#include "api/cpp/internals.h"
#include "base/stopwatch.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"
#include "networks.h"
#include "support/run.h"

namespace circlet::test {
namespace {

constexpr size_t kRuns = 30;  // In a round.
constexpr int kDecodedPosition = 255;

struct PlainContext final : StepContext {
  PlainContext() : StepContext(nullptr) {}
  void CheckInterrupt() override {}
};

bool IsIndices(const TensorInfo& input) { return kIndexTypes.Contains(input.type); }

std::vector<Value> InputsFor(const Model& model, bool decodes) {
  Rng rng(2);
  std::vector<Value> inputs;
  for (const TensorInfo& input : model.inputs()) {
    const TensorType type = Type(input.type, input.shape);
    inputs.push_back(IsIndices(input) ? Random(type, rng, 0, 1) : Random(type, rng));
  }
  if (decodes) inputs[kPositionInput] = Ints({kDecodedPosition});
  return inputs;
}

// Of the first output, beside its largest value.
double RelativeError(const Value& actual, const Value& expected) {
  double error = 0;
  double largest = 0;
  for (int64_t i = 0; i < expected.type.elements(); ++i) {
    const double difference = std::abs(actual.At(i) - expected.At(i));
    if (!(difference <= error)) error = difference;
    largest = std::max(largest, std::abs(expected.At(i)));
  }
  return std::isfinite(error / largest) ? error / largest : 1;
}

// Each step many times in a row. The plan's last step waits for the device.
void PrintSteps(const Plan& plan) {
  constexpr int kRepeats = 50;
  PlainContext context;
  const auto wait = [&] { plan.steps.back().run(context); };
  const double waiting = MedianMilliseconds(wait, kRuns);
  const char* separator = "[";
  for (const Step& step : plan.steps) {
    if (step.kind != Step::Kind::kKernel) {
      step.run(context);
      continue;
    }
    const double total = MillisecondsOf([&] {
      for (int i = 0; i < kRepeats; ++i) step.run(context);
      wait();
    });
    std::cout << Format(R"({}["{}", {}, {:.1f}])", separator, step.kernel, step.nodes[0]->index,
                        (total - waiting) * 1e3 / kRepeats);
    separator = ", ";
  }
  std::cout << "]" << std::endl;
}

void Serve(const Model& model, bool decodes, const CompileOptions& options) {
  const std::vector<Value> inputs = InputsFor(model, decodes);
  std::optional<CompiledModel> compiled;
  std::optional<Session> session;
  Value actual;
  const double load_ms = MillisecondsOf([&] {
    session.emplace(compiled.emplace(model, options));
    actual = RunSession(*session, inputs)[0];
  });
  // `cpu` rounds a language model's activations to 8 bits.
  Session host(CompiledModel(model, On(decodes ? "ref" : "cpu", 0)));
  const double error = RelativeError(actual, RunSession(host, inputs)[0]);
  for (size_t i = kFirstCacheInput; decodes && i < inputs.size(); ++i)
    session->Tie(i - kFirstCacheInput + 1, i);
  session->Run();
  const Plan& plan = *Internals::PlansOf(*session)[0];
  const auto elsewhere = std::ranges::count_if(
      plan.placements, [](const Placement& placement) { return placement.backend > 0; });
  std::cout
      << Format(
             R"({{"device": "{}", "nodes_elsewhere": {}, "steps": {}, "relative_error": {:.2g}, "load_ms": {:.0f}}})",
             Internals::CompilationOf(*compiled).backends()[0].context->device(), elsewhere,
             plan.steps.size(), error, load_ms)
      << std::endl;
  const auto first_step = std::ranges::any_of(model.inputs(), IsIndices)
                              ? plan.steps.begin()
                              : std::ranges::find(plan.steps, Step::Kind::kKernel, &Step::kind);
  PlainContext context;
  for (std::string line; std::getline(std::cin, line);) {
    if (line == "steps") {
      PrintSteps(plan);
      continue;
    }
    const double whole = MedianMilliseconds([&] { session->Run(); }, kRuns);
    // Without the input's upload, if any values will do. The download is what waits for the device.
    const auto on_device = [&] {
      for (auto step = first_step; step != plan.steps.end(); ++step) step->run(context);
    };
    std::cout << Format(R"({{"on_device_ms": {:.4f}, "with_transfers_ms": {:.4f}}})",
                        MedianMilliseconds(on_device, kRuns), whole)
              << std::endl;
  }
}

Model ModelNamed(const std::string& name, int batch) {
  if (name == "mobilenet_v2") return MobileNetV2(batch);
  if (name == "resnet50") return ResNet50(batch);
  return name == "smollm2" ? SmolLm2() : Model::Load(name);
}

}  // namespace
}  // namespace circlet::test

int main(int argc, char** argv) {
  if (argc < 4) {
    std::cerr << "usage: gpu_bench mobilenet_v2|resnet50|smollm2|FILE BATCH BACKEND [fast] "
                 "[KEY=VALUE...]\n";
    return 2;
  }
  circlet::CompileOptions options = {.backends = {argv[3]}};
  for (const std::string setting : std::span(argv + 4, argc - 4)) {
    if (setting == "fast") {
      options.precision = circlet::Precision::kFast;
      continue;
    }
    options.backend_options[setting.substr(0, setting.find('='))] =
        setting.substr(setting.find('=') + 1);
  }
  const std::string name = argv[1];
  circlet::test::Serve(circlet::test::ModelNamed(name, std::stoi(argv[2])), name == "smollm2",
                       options);
}
