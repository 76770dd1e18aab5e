#include "fuzz/agreement.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "compiler/passes/integer_limits.h"
#include "ops/math/random.h"

namespace circlet::test {
namespace {

constexpr TypeSet kExactTypes = {kIntegerTypes, DataType::kBool};
// Beyond this, whether a sum of products overflows depends on its order.
constexpr float kLargestSafeValue = 1e12f;

bool IsExact(const Graph& graph) {
  for (const Subgraph& subgraph : graph.subgraphs) {
    for (const Node& node : subgraph.nodes) {
      if (node.op.Is<Multinomial>() || IntegersMissFormula(subgraph, node)) return false;
      for (const TensorId id : node.outputs) {
        if (!kExactTypes.Contains(subgraph.tensors[id].type.dtype)) return false;
      }
    }
  }
  return true;
}

bool HasHugeValues(const Tensor& tensor) {
  if (tensor.type.dtype != DataType::kFloat32 || !tensor.constant()) return false;
  const std::span values(reinterpret_cast<const float*>(tensor.data.data()),
                         tensor.data.size() / sizeof(float));
  return std::ranges::any_of(values, [](float x) { return !(std::abs(x) <= kLargestSafeValue); });
}

// Whether a small error in any float stays small.
bool IsContinuous(const Graph& graph) {
  constexpr std::string_view kSteps[] = {
      "CEIL",      "FAKE_QUANT", "FLOOR", "FLOOR_DIV",
      "FLOOR_MOD", "ROUND",      "SIGN",  "TFLite_Detection_PostProcess"};
  if (graph.subgraphs.size() > 1) return false;
  const Subgraph& main = graph.subgraphs[0];
  std::vector<bool> rounded(main.tensors.size());
  for (const Node& node : main.nodes) {
    bool reads_rounded = false, reads_floats = false, reads_narrow = false;
    for (const TensorId id : node.inputs) {
      if (id == kAbsent) continue;
      const TensorType& type = main.tensors[id].type;
      reads_rounded |= rounded[id];
      reads_floats |= TypeSet{DataType::kFloat32, kHalfTypes}.Contains(type.dtype);
      reads_narrow |= type.quantized() || kGgmlTypes.Contains(type.dtype);
    }
    if (node.op.Is<Multinomial>() || node.op.name().starts_with("RANDOM_")) return false;
    if ((reads_floats && reads_narrow) || IntegersMissFormula(main, node)) return false;
    // A NaN in a filter reaches the edges or not, as padding is multiplied or skipped.
    if (node.op.name().find("CONV") != std::string_view::npos && node.inputs.size() > 1 &&
        node.inputs[1] != kAbsent && !main.tensors[node.inputs[1]].constant()) {
      return false;
    }
    if (reads_rounded && std::ranges::count(kSteps, node.op.name()) != 0) return false;
    for (const TensorId id : node.outputs) {
      rounded[id] = main.tensors[id].type.dtype == DataType::kFloat32;
      if (!rounded[id] && (reads_rounded || !kExactTypes.Contains(main.tensors[id].type.dtype)))
        return false;
    }
  }
  return std::ranges::none_of(main.tensors, HasHugeValues);
}

double MedianMagnitude(std::vector<float> values) {
  std::erase_if(values, [](float x) { return !std::isfinite(x); });
  if (values.empty()) return 0;
  for (float& value : values) value = std::abs(value);
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values[values.size() / 2];
}

std::string FloatDifference(const Value& actual, const Value& expected,
                            const std::vector<const Value*>& nudged) {
  const double typical = MedianMagnitude(expected.As<float>());
  for (int64_t i = 0; i < expected.type.elements(); ++i) {
    const double got = actual.At(i), want = expected.At(i);
    const auto same = [&](double x) { return x == want || (std::isnan(x) && std::isnan(want)); };
    double allowed = std::isfinite(want) ? kNudge * (1 + typical + std::abs(want)) : 0;
    for (const Value* other : nudged) {
      if (same(other->At(i))) continue;
      const double moved = std::abs(other->At(i) - want);
      allowed += std::isnan(moved) ? INFINITY : moved;
    }
    if (same(got) || std::isinf(allowed) || std::abs(got - want) <= allowed) continue;
    return Format("element {} of {} is {}; expected {} within {}", i, expected.type, got, want,
                  allowed);
  }
  return "";
}

std::string FloatDisagreement(const Outcome& cpu, const Outcome& ref,
                              FunctionRef<Outcome(uint64_t)> nudged) {
  if (ref.largest_input > kLargestSafeValue || cpu.runs == ref.runs) return "";
  const Outcome others[] = {nudged(1), nudged(2), nudged(3)};
  for (size_t run = 0; run < std::min(cpu.runs.size(), ref.runs.size()); ++run) {
    for (size_t i = 0; i < ref.runs[run].size(); ++i) {
      const Value &actual = cpu.runs[run][i], &expected = ref.runs[run][i];
      std::vector<const Value*> moved;
      for (const Outcome& other : others) {
        if (run >= other.runs.size() || other.runs[run][i].type.shape != expected.type.shape)
          return "";
        moved.push_back(&other.runs[run][i]);
      }
      const bool floats =
          expected.type.dtype == DataType::kFloat32 && actual.type.shape == expected.type.shape;
      const std::string difference =
          floats ? FloatDifference(actual, expected, moved) : Difference(actual, expected, 0);
      if (!difference.empty()) return Format("run {}, output {}: {}", run, i, difference);
    }
  }
  return "";
}

bool MetALimit(const Outcome& outcome) {
  return outcome.error && (outcome.error->code() == ErrorCode::kOutOfMemory ||
                           outcome.error->code() == ErrorCode::kTimedOut);
}

}  // namespace

std::string Disagreement(const Graph& graph, const Outcome& cpu, const Outcome& ref,
                         FunctionRef<Outcome(uint64_t seed)> nudged) {
  if (!IsExact(graph)) return IsContinuous(graph) ? FloatDisagreement(cpu, ref, nudged) : "";
  for (size_t run = 0; run < std::min(cpu.runs.size(), ref.runs.size()); ++run) {
    for (size_t i = 0; i < ref.runs[run].size(); ++i) {
      if (cpu.runs[run][i] == ref.runs[run][i]) continue;
      return Format("run {}, output {}: {}", run, i,
                    Difference(cpu.runs[run][i], ref.runs[run][i], 0));
    }
  }
  if (cpu.runs.size() == ref.runs.size()) return "";
  const Outcome& failed = cpu.runs.size() < ref.runs.size() ? cpu : ref;
  if (MetALimit(failed)) return "";
  return Format("only {} fails, with: {}", &failed == &cpu ? "cpu" : "ref", failed.error->what());
}

}  // namespace circlet::test
