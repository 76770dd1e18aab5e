#include "quantize/measure.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "api/cpp/internals.h"
#include "graph/bound_node.h"
#include "ops/math/conversion.h"
#include "quantize/ranges.h"
#include "transform/tidy.h"
#include "transform/weighted.h"

namespace circlet {
namespace {

using enum DataType;

void QuantizeInto(const TensorView& sample, const TensorInfo& info, MutableTensorView input) {
  const std::span<const float> values = sample.As<float>();
  for (size_t i = 0; i < values.size(); ++i) {
    const auto stored = [&](Range<int32_t> range) {
      return QuantizeValue(values[i], info.scales[0], info.zero_points[0], range);
    };
    if (input.type == kInt16) {
      input.As<int16_t>()[i] = static_cast<int16_t>(stored({INT16_MIN, INT16_MAX}));
    } else {
      input.As<int8_t>()[i] = static_cast<int8_t>(stored({INT8_MIN, INT8_MAX}));
    }
  }
}

void RunSample(const Model& model, Session& session, const Dataset& samples, size_t index) {
  const std::vector<TensorView> sample = samples.sample(index);
  const std::vector<TensorInfo>& inputs = model.inputs();
  try {
    RequireArgument(sample.size() == inputs.size(), "it has {} tensors; the model has {} inputs",
                    sample.size(), inputs.size());
    std::vector<std::vector<int64_t>> shapes;
    for (const TensorView& view : sample) shapes.emplace_back(view.shape.begin(), view.shape.end());
    session.ResizeInputs(shapes);
    session.ResetState();
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorType given = {sample[i].type, sample[i].shape};
      if (given.dtype == kFloat32 && !inputs[i].scales.empty() && inputs[i].type != kUint8 &&
          given.bytes() == sample[i].bytes.size() && kQuantizedTypes.Contains(inputs[i].type)) {
        QuantizeInto(sample[i], inputs[i], session.input(i));
        continue;
      }
      RequireArgument(given.dtype == inputs[i].type, "input {} '{}' is given {}; expected {}", i,
                      inputs[i].name, given.dtype, inputs[i].type);
      RequireArgument(
          given.dtype != kFloat32 ||
              std::ranges::none_of(sample[i].As<float>(), [](float x) { return std::isnan(x); }),
          "input {} '{}' holds NaN", i, inputs[i].name);
      session.SetInput(i, sample[i].bytes);
    }
    session.Run();
  } catch (const Error&) {
    RethrowAt(Format("sample {}", index));
  }
}

void AppendReals(const TensorView& view, const TensorInfo& info, std::vector<float>& values) {
  if (view.type == kFloat32) {
    values.insert(values.end(), view.As<float>().begin(), view.As<float>().end());
  } else if (kIntegerTypes.Contains(view.type)) {
    const bool scaled = !info.scales.empty();
    for (int64_t i = 0, count = Shape(view.shape).elements(); i < count; ++i) {
      const int64_t stored = IntegerAt(view.bytes.data(), view.type, i);
      values.push_back(scaled ? info.scales[0] * static_cast<float>(stored - info.zero_points[0])
                              : static_cast<float>(stored));
    }
  }
}

}  // namespace

std::vector<int> FloatActivations(const Graph& graph) {
  const Subgraph& main = graph.subgraphs[0];
  std::vector<int> tensors = main.inputs;
  for (const Node& node : main.nodes) {
    tensors.insert(tensors.end(), node.outputs.begin(), node.outputs.end());
  }
  std::erase_if(tensors, [&](int id) { return main.tensors[id].type.dtype != kFloat32; });
  return tensors;
}

std::vector<Calibration> Calibrate(const Graph& graph, const Scheme& scheme, const Dataset& samples,
                                   const CompileOptions& options, FunctionRef<void()> on_run) {
  const Subgraph& main = graph.subgraphs[0];
  CompileOptions keeping = options;
  keeping.keep_tensors = FloatActivations(graph);
  if (scheme.width != Width::kInteger) {
    keeping.keep_tensors.clear();
    for (const Node& node : main.nodes) {
      const std::optional<WeightedLayer> layer = WeightedLayerOf(main, node);
      if (!layer || main.tensors[node.inputs[layer->input]].type.dtype != kFloat32) continue;
      if (std::ranges::count(keeping.keep_tensors, node.inputs[layer->input]) != 0) continue;
      keeping.keep_tensors.push_back(node.inputs[layer->input]);
    }
  }
  const Model model = Internals::ModelOf(graph);
  Session session(CompiledModel(model, keeping));
  std::vector<Distribution> distributions(main.tensors.size());
  for (size_t index = 0; index < samples.size; ++index) {
    RunSample(model, session, samples, index);
    for (const int id : keeping.keep_tensors) {
      const TensorView view = session.tensor(id);
      distributions[id].Add(view.As<float>(), view.shape.empty() ? 1 : view.shape.back());
    }
    on_run();
  }

  // Clipping the largest score would change the answer itself.
  std::vector<bool> is_result(main.tensors.size());
  for (const TensorId id : main.outputs) is_result[id] = true;
  for (auto node = main.nodes.rbegin(); node != main.nodes.rend(); ++node) {
    const std::optional<IntegerRule> rule = IntegerRuleOf(*node, scheme);
    if (!rule || rule->kind == IntegerRule::kWeighted || rule->kind == IntegerRule::kFree) continue;
    if (std::ranges::none_of(node->outputs, [&](TensorId id) -> bool { return is_result[id]; })) {
      continue;
    }
    for (const TensorId id : node->inputs) {
      if (id != kAbsent) is_result[id] = true;
    }
  }
  std::vector<Calibration> calibration(main.tensors.size());
  for (size_t id = 0; id < calibration.size(); ++id) {
    const Distribution& found = distributions[id];
    if (found.empty() || !found.finite()) continue;
    Range<float> range = found.FullRange();
    if (scheme.activations == kInt16) {
      // 16 bits can spare one for the larger values that other inputs will bring.
      range = {2 * range.min, 2 * range.max};
    } else if (!is_result[id]) {
      range = found.BestRange(scheme.steps());
    }
    calibration[id] = {range, found.MedianMagnitude(), found.ChannelMeans()};
  }
  return calibration;
}

OutputValues RunSamples(const Model& model, const Dataset& samples, const CompileOptions& options,
                        FunctionRef<void()> on_run) {
  Session session(CompiledModel(model, options));
  OutputValues values(model.outputs().size());
  for (size_t index = 0; index < samples.size; ++index) {
    RunSample(model, session, samples, index);
    for (size_t i = 0; i < values.size(); ++i) {
      AppendReals(session.output(i), model.outputs()[i], values[i]);
    }
    on_run();
  }
  return values;
}

double RelativeError(const std::vector<float>& values, const std::vector<float>& exact) {
  if (values.size() != exact.size()) return INFINITY;
  double noise = 0;
  double signal = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    if (std::isfinite(exact[i]) != std::isfinite(values[i])) return INFINITY;
    if (!std::isfinite(exact[i])) continue;
    const double error = double{values[i]} - exact[i];
    noise += error * error;
    signal += double{exact[i]} * exact[i];
  }
  return noise == 0 ? 0 : std::sqrt(noise / signal);
}

Dataset SomeOf(const Dataset& samples, size_t count) {
  if (samples.size <= count) return samples;
  return {count, [=](size_t index) { return samples.sample(index * samples.size / count); }};
}

Dataset SeededSample(const Model& model) {
  const auto values = std::make_shared<std::vector<std::vector<std::byte>>>();
  std::vector<TensorView> views;
  std::mt19937 random;
  for (const TensorInfo& input : model.inputs()) {
    auto& bytes = values->emplace_back(ByteSize(input.type, Shape(input.shape).elements()));
    views.push_back({input.type, input.shape, bytes});
    if (input.type == kFloat32) {
      for (float& x : Writable<float>(bytes)) x = static_cast<float>(random() >> 8) * 0x1p-24f;
    } else if (TypeSet{kIntegerTypes, kBool}.Contains(input.type)) {
      for (size_t i = 0; i < bytes.size(); i += ElementSize(input.type)) bytes[i] = std::byte{1};
    }
  }
  return {1, [model, values, views](size_t) { return views; }};
}

}  // namespace circlet
