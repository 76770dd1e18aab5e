// nnfw_quantize and the calls around it, over a Quantizer.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>

#include "api/cpp/internals.h"
#include "base/mapped_file.h"
#include "base/output_files.h"
#include "formats/tflite/writer.h"
#include "nnfw/nnfw_experimental.h"
#include "quantize/measure.h"
#include "session.h"
#include "training/files.h"
#include "transform/tidy.h"

namespace circlet::nnfw {

struct OnDeviceCompiler {
  NNFW_QUANTIZE_TYPE type = NNFW_QUANTIZE_TYPE_NOT_SET;
  std::string quantized_path;
  std::string generated_path;
  uint32_t runs_wanted = 100;  // Before nnfw_run_with_auto_compilation quantizes.
  bool switched = false;       // Whether it has gone over to the quantized model.
  // Runs beside the caller's session and keeps every tensor, so that one still fuses its nodes.
  std::optional<Session> recorder;
};

namespace {

using enum DataType;

constexpr unsigned kIdle = kHasModel & ~kRunning;
constexpr std::string_view kRangesFile = "minmax.bin";

OnDeviceCompiler& CompilerOf(nnfw_session& session) {
  if (!session.compiler) session.compiler = std::make_shared<OnDeviceCompiler>();
  return *session.compiler;
}

void RequireSet(bool holds, const char* what) {
  if (!holds) throw Refusal(NNFW_STATUS_INVALID_STATE, what);
}

Range<float> RangeOf(std::span<const float> values) {
  Range<float> range = {INFINITY, -INFINITY};
  for (const float value : values) {
    // The lowest float is how models mask.
    if (value == std::numeric_limits<float>::lowest()) continue;
    range = {std::fmin(range.min, value), std::fmax(range.max, value)};
  }
  return range.min <= range.max ? range : Range<float>{0, 0};
}

// Of the run that the session has just made. Returns how many runs the file then has.
uint32_t Record(nnfw_session& session) {
  const Graph& graph = Internals::GraphOf(session.model());
  const Subgraph& main = graph.subgraphs[0];
  std::optional<Session>& recorder = CompilerOf(session).recorder;
  if (!recorder) {
    CompileOptions options = CompileOptionsOf(session.config, session.model());
    options.custom_ops = session.custom_ops;
    options.keep_tensors = FloatActivations(graph);
    recorder.emplace(CompiledModel(session.model(), options));
  }
  RequireSupported(session.execution().ports().signature.empty(),
                   "ranges are recorded only for the main subgraph");
  std::vector<TensorView> inputs;
  std::vector<std::vector<int64_t>> shapes;
  for (const TensorId id : main.inputs) {
    const TensorView input = inputs.emplace_back(session.execution().session().tensor(id));
    shapes.emplace_back(input.shape.begin(), input.shape.end());
  }
  recorder->ResizeInputs(shapes);
  for (size_t i = 0; i < inputs.size(); ++i) recorder->SetInput(i, inputs[i].bytes);
  recorder->Run();

  // A node with several outputs has one range, which holds them all.
  const auto add = [&](std::vector<RangeRecord>& records, size_t index, std::vector<TensorId> ids) {
    std::erase_if(ids, [&](TensorId id) { return main.tensors[id].type.dtype != kFloat32; });
    std::vector<float> extremes;
    for (const TensorId id : ids) {
      const Range<float> range = RangeOf(recorder->tensor(id).As<float>());
      extremes.insert(extremes.end(), {range.min, range.max});
    }
    if (!ids.empty()) records.push_back({0, 0, static_cast<uint32_t>(index), RangeOf(extremes)});
  };
  RecordedRun run;
  for (size_t i = 0; i < main.nodes.size(); ++i) add(run.nodes, i, main.nodes[i].outputs);
  for (size_t i = 0; i < main.inputs.size(); ++i) add(run.inputs, i, {main.inputs[i]});
  return AppendRanges(session.InWorkspace(kRangesFile), run);
}

float Percentile(std::vector<float> values, double share) {
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   static_cast<float>(position - std::floor(position)));
}

// ONE's choice: the 1st percentile of the runs' minima, and the 99th of their maxima.
std::vector<Calibration> RecordedRanges(const std::string& path, const Subgraph& main) {
  const MappedFile file(path);
  std::map<TensorId, std::pair<std::vector<float>, std::vector<float>>> extremes;
  const auto note = [&](TensorId id, Range<float> range) {
    RequireArgument(range.min <= range.max, "{} is damaged", path);
    extremes[id].first.push_back(range.min);
    extremes[id].second.push_back(range.max);
  };
  const std::vector<int> expected = FloatActivations({.subgraphs = {main}});
  for (const RecordedRun& run : ParseRanges(file.bytes())) {
    for (const RangeRecord& record : run.nodes) {
      RequireArgument(record.index < main.nodes.size(), "{} is for another model", path);
      for (const TensorId id : main.nodes[record.index].outputs) note(id, record.range);
    }
    for (const RangeRecord& record : run.inputs) {
      RequireArgument(record.index < main.inputs.size(), "{} is for another model", path);
      note(main.inputs[record.index], record.range);
    }
  }
  std::vector<Calibration> calibration(main.tensors.size());
  for (const int id : expected) {
    RequireArgument(extremes.contains(id), "{} has no range for '{}'", path, main.tensors[id].name);
    const auto& [lows, highs] = extremes[id];
    const Range<float> range = {Percentile(lows, 0.01), Percentile(highs, 0.99)};
    if (std::isfinite(range.max - range.min)) calibration[id].range = range;
  }
  return calibration;
}

void WriteQuantized(nnfw_session& session) {
  const OnDeviceCompiler& compiler = CompilerOf(session);
  RequireSet(!compiler.quantized_path.empty(), "the quantized model's path is not set");
  RequireArgument(compiler.type != NNFW_QUANTIZE_TYPE_NOT_SET, "the quantization type is not set");
  constexpr Scheme kSchemes[] = {{Width::kInteger, kUint8, kUint8, true, true},
                                 {Width::kInteger, kInt16, kInt16, true, true},
                                 {Width::kIntegerWeights, kInt8, kInt8, false, true},
                                 {Width::kIntegerWeights, kInt8, kInt16, false, true}};
  const Scheme& scheme = kSchemes[compiler.type - NNFW_QUANTIZE_TYPE_U8_ASYM];
  Graph graph = Internals::GraphOf(session.model());
  std::vector<Calibration> ranges;
  if (scheme.width == Width::kInteger) {
    ranges = RecordedRanges(session.InWorkspace(kRangesFile), graph.subgraphs[0]);
  }
  ExposeWeights(graph);
  try {
    Quantizer quantizer(std::move(graph), scheme, std::move(ranges));
    session.Write(
        compiler.quantized_path,
        WriteFlatBufferModel(quantizer.Rewrite(quantizer.Narrowest()), FileFormat::kCircle));
  } catch (const Error& error) {
    throw Refusal(NNFW_STATUS_INVALID_STATE, error.what());
  }
}

void LoadQuantized(nnfw_session& session, const Model& model) {
  CompilerOf(session).recorder.reset();
  session.Load(model, CompilerOf(session).quantized_path);
}

// With the caller's buffers, shapes and layouts, which stay float32.
void SwitchToQuantized(nnfw_session& session) {
  const Model before = session.model();
  const Ports ports = session.execution().ports();
  const Model model = Model::Load(CompilerOf(session).quantized_path);
  RequireArgument(std::ranges::equal(model.inputs(), before.inputs(), {}, &TensorInfo::shape,
                                     &TensorInfo::shape) &&
                      model.outputs().size() == before.outputs().size(),
                  "{} is not a form of this model", CompilerOf(session).quantized_path);
  LoadQuantized(session, model);
  for (const Side side : {kInputs, kOutputs}) {
    for (uint32_t i = 0; i < (ports.*side.member).size(); ++i) {
      const Port& old = (ports.*side.member)[i];
      Port& port = session.ChangePort(side, i);
      port.dims = old.dims;
      port.form = {old.form.channels_first, old.form.floats || old.tensor->type == kFloat32};
      port.buffer = old.buffer;
    }
  }
  session.Prepare();
  CompilerOf(session).switched = true;
}

void RemoveRanges(const nnfw_session& session) {
  std::filesystem::remove(session.InWorkspace(kRangesFile));
}

bool IsTarget(const char* target) {
  return std::string_view(NotNull(target, "target")).ends_with("-gen");
}

}  // namespace

void RecordRanges(nnfw_session& session) { Record(session); }

}  // namespace circlet::nnfw

using namespace circlet;        // NOLINT(google-build-using-namespace): the API has no namespace.
using namespace circlet::nnfw;  // NOLINT(google-build-using-namespace)

NNFW_STATUS nnfw_set_quantization_type(nnfw_session* session, NNFW_QUANTIZE_TYPE type) {
  return Call(session, __func__, kIdle, [&] {
    const uint32_t number = type;
    RequireSet(number >= NNFW_QUANTIZE_TYPE_U8_ASYM && number <= NNFW_QUANTIZE_TYPE_WO_I16_SYM,
               "there is no such quantization type");
    CompilerOf(*session).type = type;
  });
}

NNFW_STATUS nnfw_set_quantized_model_path(nnfw_session* session, const char* path) {
  return Call(session, __func__, kIdle,
              [&] { CompilerOf(*session).quantized_path = NotNull(path, "path"); });
}

NNFW_STATUS nnfw_set_codegen_model_path(nnfw_session* session, const char* path) {
  return Call(session, __func__, kIdle,
              [&] { CompilerOf(*session).generated_path = NotNull(path, "path"); });
}

NNFW_STATUS nnfw_quantize(nnfw_session* session) {
  return Call(session, __func__, kIdle, [&] {
    WriteQuantized(*session);
    LoadQuantized(*session, Model::Load(CompilerOf(*session).quantized_path));
  });
}

NNFW_STATUS nnfw_codegen(nnfw_session* session, const char* target, NNFW_CODEGEN_PREF) {
  return Call(session, __func__, kIdle, [&] {
    RequireArgument(IsTarget(target), "the target '{}' does not end in -gen", target);
    Fail(ErrorCode::kUnsupported, "generating code takes a vendor's compiler, which circlet lacks");
  });
}

NNFW_STATUS nnfw_set_odc_param_minmax_records_count(nnfw_session* session, int count) {
  return Call(session, __func__, kIdle, [&] {
    RequireArgument(count >= 0, "the count is {}; expected 0 or more", count);
    CompilerOf(*session).runs_wanted = count;
  });
}

NNFW_STATUS nnfw_odc_delete_minmax_file(nnfw_session* session) {
  return Call(session, __func__, kAnyState & ~kRunning, [&] { RemoveRanges(*session); });
}

// As in ONE where generating code fails, the quantized model is what then runs.
NNFW_STATUS nnfw_run_with_auto_compilation(nnfw_session* session, const char* target,
                                           NNFW_CODEGEN_PREF) {
  return Call(session, __func__, kReady, [&] {
    OnDeviceCompiler& compiler = CompilerOf(*session);
    RequireSet(!compiler.quantized_path.empty() && !compiler.generated_path.empty(),
               "the paths of the quantized and the generated model are not both set");
    RequireSet(IsTarget(target), "the target does not end in -gen");
    if (!compiler.switched && std::filesystem::exists(compiler.quantized_path))
      SwitchToQuantized(*session);
    session->Run(/*may_record=*/false);
    if (compiler.switched || Record(*session) < compiler.runs_wanted) return;
    WriteQuantized(*session);
    RemoveRanges(*session);
  });
}
