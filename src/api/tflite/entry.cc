#include "entry.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "api/cpp/internals.h"
#include "base/error.h"

namespace circlet::tflite_c {

Entry::Entry(const Subgraph& subgraph, std::string_view signature)
    : subgraph_(subgraph), signature_(signature) {
  for (TensorId id = 0; id < std::ssize(subgraph.tensors); ++id) {
    if (subgraph.tensors[id].is_variable) variables_.push_back(id);
  }
}

TensorHandle& Entry::Handle(TensorId id) {
  return handles_.try_emplace(id, subgraph_.tensors[id]).first->second;
}

void Entry::Resize(TensorId input, std::span<const int> dims) {
  const Shape shape = std::vector<int64_t>(dims.begin(), dims.end());
  TensorHandle& handle = Handle(input);
  if (shape == handle.shape()) return;
  handle.Resize(shape.dims());
  allocated_ = false;
}

void Entry::Allocate(Session& session) {
  if (allocated_) return;
  std::vector<std::vector<int64_t>> shapes;
  shapes.reserve(subgraph_.inputs.size());
  for (const TensorId id : subgraph_.inputs) shapes.push_back(Handle(id).shape().ToVector());
  session.ResizeInputs(shapes);
  for (const TensorId id : variables_) Handle(id).Show(session.variable(id).bytes);
  for (size_t i = 0; i < shapes.size(); ++i) {
    Handle(subgraph_.inputs[i]).Show(session.input(i).bytes);
  }
  AllocateOutputs(session);
  if (has_run_) ResetVariables();
  allocated_ = true;
}

void Entry::AllocateOutputs(Session& session) {
  const bool sizes_known = session.output_shapes_known();
  std::set<TensorId> shown(subgraph_.inputs.begin(), subgraph_.inputs.end());
  shown.insert(variables_.begin(), variables_.end());
  copied_outputs_.clear();
  for (size_t i = 0; i < subgraph_.outputs.size(); ++i) {
    const TensorId id = subgraph_.outputs[i];
    if (subgraph_.tensors[id].constant() || !shown.insert(id).second) continue;
    TensorHandle& handle = Handle(id);
    session.BindOutput(i, {});
    handle.Resize(session.output_shape(i));
    const std::span<std::byte> values = handle.Reserve(handle.bytes);
    if (sizes_known && handle.type != kTfLiteString) {
      session.BindOutput(i, values);
    } else {
      copied_outputs_.emplace_back(i, &handle);
    }
  }
}

void Entry::RequireAllocated() const {
  RequireArgument(allocated_, "AllocateTensors must come first, and again after a resize");
}

void Entry::Invoke(Session& session) {
  has_run_ = true;
  session.Run();
  for (const auto& [index, handle] : copied_outputs_) {
    const TensorView result = session.output(index);
    handle->Resize(result.shape);
    const std::span<std::byte> values = handle->Reserve(result.bytes.size());
    std::copy(result.bytes.begin(), result.bytes.end(), values.begin());
  }
}

// TFLite starts an int8 state at its zero point, and any other at zero.
void Entry::ResetVariables() {
  for (const TensorId id : variables_) {
    const TensorHandle& handle = Handle(id);
    const int value = handle.type == kTfLiteInt8 ? handle.params.zero_point : 0;
    if (handle.data.data != nullptr) std::memset(handle.data.data, value, handle.bytes);
  }
}

}  // namespace circlet::tflite_c
