#include "execution.h"

#include <algorithm>

#include "base/error.h"
#include "status.h"

namespace circlet::nnfw {
namespace {

std::string ShortBuffer(std::string_view role, size_t index, const Port& port, size_t bytes) {
  return Format("{} {} '{}' needs {} bytes, but {}", role, index, port.tensor->name, bytes,
                port.buffer.data() == nullptr ? "has no buffer"
                                              : Format("its buffer has {}", port.buffer.size()));
}

bool HasOpenSize(const Port& port) { return std::count(port.dims.begin(), port.dims.end(), -1); }

bool Converts(const Port& port, std::span<const int64_t> shape) {
  return port.FormAt(shape.size()) != BufferForm{};
}

// For an output, whose rank a run may decide.
bool MayConvert(const Port& port) { return port.FormAt(4) != BufferForm{}; }

std::vector<std::vector<int64_t>> InputShapes(const Ports& ports) {
  std::vector<std::vector<int64_t>> shapes;
  shapes.reserve(ports.inputs.size());
  for (const Port& input : ports.inputs) shapes.push_back(input.RunDims());
  return shapes;
}

void NoteOutputShapes(const Session& session, Ports& ports) {
  for (size_t i = 0; i < ports.outputs.size(); ++i) {
    const std::span<const int64_t> shape = session.output_shape(i);
    ports.outputs[i].dims.assign(shape.begin(), shape.end());
  }
}

}  // namespace

Execution::Execution(const CompiledModel& model, std::map<int, Ports> entries, bool own_outputs)
    : session_(model), prepared_(std::move(entries)), own_outputs_(own_outputs) {
  for (auto& entry : prepared_) {
    Ports& ports = entry.second;
    for (Port& input : ports.inputs) input.shown = input.form;
    for (Port& output : ports.outputs) output.shown = output.form;
    session_.SelectSignature(ports.signature);
    if (std::any_of(ports.inputs.begin(), ports.inputs.end(), HasOpenSize)) continue;
    session_.ResizeInputs(InputShapes(ports));
    if (session_.output_shapes_known()) NoteOutputShapes(session_, ports);
  }
  Select(0);
}

void Execution::Select(int subgraph) {
  ChangePorts() = prepared_.at(subgraph);
  session_.SelectSignature(ports_.signature);
  prepared_shapes_ = InputShapes(ports_);
  shapes_.clear();
  input_converters_ = std::vector<Converter>(ports_.inputs.size());
  output_converters_ = std::vector<Converter>(ports_.outputs.size());
  results_.assign(ports_.outputs.size(), nullptr);
  has_results_ = false;
}

Ports& Execution::ChangePorts() {
  ports_changed_ = true;
  return ports_;
}

void Execution::Resize() {
  const auto same = [](const Port& port, const std::vector<int64_t>& shape) {
    return port.dims == shape || (HasOpenSize(port) && port.RunDims() == shape);
  };
  if (!std::equal(ports_.inputs.begin(), ports_.inputs.end(), shapes_.begin(), shapes_.end(),
                  same)) {
    std::vector<std::vector<int64_t>> shapes = InputShapes(ports_);
    session_.ResizeInputs(shapes);
    shapes_ = std::move(shapes);
  }
  sizes_known_ = session_.output_shapes_known();
}

void Execution::BindInputs() {
  for (size_t i = 0; i < ports_.inputs.size(); ++i) {
    Port& input = ports_.inputs[i];
    input.SettleType(shapes_[i], /*is_output=*/false);
    const size_t bytes = input.BufferBytes(shapes_[i]);
    if (input.buffer.size() < bytes) {
      Throw(ErrorCode::kInvalidArgument, ShortBuffer("input", i, input, bytes));
    }
    const bool converts = Converts(input, shapes_[i]);
    session_.BindInput(i, converts ? std::span<std::byte>() : input.buffer.first(bytes));
  }
}

void Execution::BindOutputs() {
  for (size_t i = 0; i < ports_.outputs.size(); ++i) {
    Port& output = ports_.outputs[i];
    output.SettleType(session_.output_shape(i), /*is_output=*/true);
    const bool direct = !own_outputs_ && !MayConvert(output);
    session_.BindOutput(i, direct ? output.buffer : std::span<std::byte>());
  }
}

void Execution::RequireOutputRoom() const {
  if (own_outputs_) return;
  for (size_t i = 0; i < ports_.outputs.size(); ++i) {
    const Port& output = ports_.outputs[i];
    const size_t bytes = output.BufferBytes(session_.output_shape(i));
    if (output.buffer.size() >= bytes) continue;
    const bool as_prepared =
        shapes_ == prepared_shapes_ && (sizes_known_ || output.buffer.data() == nullptr);
    throw Refusal(as_prepared ? NNFW_STATUS_ERROR : NNFW_STATUS_INSUFFICIENT_OUTPUT_SIZE,
                  ShortBuffer("output", i, output, bytes));
  }
}

void Execution::Begin() {
  has_results_ = false;
  if (!ports_changed_) return;
  Resize();
  BindInputs();
  BindOutputs();
  if (sizes_known_) RequireOutputRoom();
  ports_changed_ = false;
}

void Execution::Compute() {
  for (size_t i = 0; i < ports_.inputs.size(); ++i) {
    const Port& input = ports_.inputs[i];
    if (Converts(input, shapes_[i])) input_converters_[i].ToModel(input, session_.input(i));
  }
  try {
    session_.Run();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kInvalidArgument) RequireOutputRoom();
    throw;
  }
  if (!sizes_known_) RequireOutputRoom();
  for (size_t i = 0; i < ports_.outputs.size(); ++i) {
    if (own_outputs_ || MayConvert(ports_.outputs[i])) Deliver(i);
  }
}

void Execution::Deliver(size_t index) {
  const Port& output = ports_.outputs[index];
  const TensorView result = session_.output(index);
  const std::span<std::byte> target = own_outputs_ ? std::span<std::byte>() : output.buffer;
  if (Converts(output, result.shape)) {
    results_[index] = output_converters_[index].FromModel(output, result, target);
  } else {
    results_[index] = result.bytes.data();
    if (!own_outputs_) std::copy(result.bytes.begin(), result.bytes.end(), target.begin());
  }
}

void Execution::End() {
  NoteOutputShapes(session_, ports_);
  has_results_ = true;
}

const void* Execution::OwnOutput(size_t index) const {
  RequireArgument(own_outputs_, "NNFW_ENABLE_INTERNAL_OUTPUT_ALLOC was not set before prepare");
  RequireArgument(has_results_, "the last run failed, or was of another signature");
  return results_[index];
}

}  // namespace circlet::nnfw
