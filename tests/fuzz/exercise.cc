#include "fuzz/exercise.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "api/cpp/internals.h"
#include "compiler/compilation.h"
#include "compiler/plan.h"
#include "support/run.h"

namespace circlet::test {
namespace {

// Small values pass for indices and sizes, so the run gets further; any bytes reach the extremes.
void Fill(const MutableTensorView& input, Rng& rng) {
  if (!kPlainTypes.Contains(input.type) || input.bytes.empty()) return;
  constexpr int64_t kPattern = 61;
  const int64_t style = rng.Int(0, 3);
  Value pattern = Random(Type(input.type, {kPattern}), rng, 0, static_cast<double>(style));
  for (std::byte& byte : pattern.bytes)
    byte = style == 3 ? static_cast<std::byte>(rng.Next()) : byte;
  for (size_t at = 0; at < input.bytes.size(); at += pattern.bytes.size()) {
    std::memcpy(&input.bytes[at], pattern.bytes.data(),
                std::min(pattern.bytes.size(), input.bytes.size() - at));
  }
}

std::span<float> FloatsOf(const MutableTensorView& input) {
  if (input.type != DataType::kFloat32) return {};
  return {reinterpret_cast<float*>(input.bytes.data()), input.bytes.size() / sizeof(float)};
}

// Few enough that most outputs read none of them, and so must not show them.
void AddHolesAndOutliers(std::span<float> values, Rng& rng) {
  if (values.empty() || rng.Chance(0.5)) return;
  for (int64_t left = rng.Int(1, 3); left > 0; --left) {
    values[rng.Int(0, std::ssize(values) - 1)] = rng.Pick({NAN, INFINITY, -INFINITY, 1e6f, -1e9f});
  }
}

// Changes one size wherever it occurs, which tends to keep the inputs consistent.
void Resize(Session& session, const Model& model, Rng& rng) {
  if (model.inputs().empty() || model.inputs()[0].shape.empty()) return;
  const std::vector<int64_t>& first = model.inputs()[0].shape;
  const int64_t from = first[rng.Int(0, std::ssize(first) - 1)];
  const int64_t to = rng.Int(0, 20);
  std::vector<std::vector<int64_t>> shapes;
  for (const TensorInfo& input : model.inputs()) {
    std::vector<int64_t>& shape = shapes.emplace_back(input.shape);
    std::replace(shape.begin(), shape.end(), from, to);
  }
  session.ResizeInputs(shapes);
}

bool MayUseCpu(const CompiledModel& compiled, Session& session) {
  const auto& backends = Internals::CompilationOf(compiled).backends();
  if (!session.output_shapes_known()) return true;
  for (const Plan* plan : Internals::PlansOf(session)) {
    for (const Placement& placement : plan->placements) {
      if (placement.backend != kNoBackend && backends[placement.backend].id == "cpu") return true;
    }
  }
  return false;
}

}  // namespace

Outcome Exercise(const Model& model, const Trial& trial) {
  Outcome outcome;
  try {
    Rng rng(trial.seed), nudges(trial.nudge_seed);
    const CompiledModel compiled(model, trial.options);
    Session session(compiled);
    outcome.used_cpu = MayUseCpu(compiled, session);
    for (int run = 0; run < 2; ++run) {
      if (run > 0 && trial.resizes) Resize(session, model, rng);
      for (size_t i = 0; i < session.input_count(); ++i) {
        const bool given = run == 0 && i < trial.samples.size() && trial.samples[i].data();
        given ? session.SetInput(i, trial.samples[i]) : Fill(session.input(i), rng);
        const std::span<float> floats = FloatsOf(session.input(i));
        AddHolesAndOutliers(floats, rng);
        for (float& value : floats) {
          if (trial.nudge_seed != 0) value *= 1 + nudges.Real(-kNudge, kNudge);
          if (!std::isfinite(value)) continue;
          outcome.largest_input = std::max(outcome.largest_input, std::abs(value));
        }
      }
      session.Run({.timeout = trial.timeout});
      std::vector<Value>& outputs = outcome.runs.emplace_back();
      for (size_t i = 0; i < session.output_count(); ++i)
        outputs.push_back(Copy(session.output(i)));
    }
  } catch (const Error& error) {
    outcome.error = error;
  }
  return outcome;
}

bool ExerciseFile(std::span<const std::byte> bytes, const Trial& trial) {
  try {
    return !Exercise(Model::FromView(bytes), trial).error;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace circlet::test
