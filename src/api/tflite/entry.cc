#include "entry.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.h"

namespace circlet::tflite_c {

void Entry::Slot::Reserve(size_t bytes) {
  if (OwnsData(tensor)) return Reallocate(tensor, bytes);
  if (tensor.allocation_type == kTfLiteCustom) {
    RequireArgument(bytes <= custom.size(),
                    "tensor '{}' needs {} bytes, but its custom allocation has {}", tensor.name,
                    bytes, custom.size());
    return Show(tensor, custom.first(bytes));
  }
  if (bytes > storage.size()) storage = AlignedBytes::Zeroed(bytes);
  Show(tensor, storage.span().first(bytes));
}

Entry::Entry(const SubgraphInfo& subgraph, std::string_view signature)
    : subgraph_(subgraph), signature_(signature) {
  for (const TensorInfo& tensor : subgraph.tensors) {
    if (tensor.is_variable) variables_.push_back(tensor.index);
  }
  for (const int index : subgraph.inputs) inputs_.push_back({inputs_.size(), &SlotAt(index)});
}

Entry::Slot& Entry::SlotAt(int index) {
  return slots_.try_emplace(index, subgraph_.tensors[index]).first->second;
}

void Entry::Resize(int input, std::span<const int> dims) {
  TfLiteTensor& tensor = Tensor(input);
  const std::vector<int64_t> shape(dims.begin(), dims.end());
  if (HasShape(tensor, shape)) return;
  const size_t bytes = NeededBytes(tensor.type, shape);
  SetShape(tensor, shape);
  allocated_ = false;
  if (OwnsData(tensor)) return;
  tensor.data.data = nullptr;
  tensor.bytes = bytes;
}

void Entry::UseMemory(int index, std::span<std::byte> memory) {
  const auto among = [&](const std::vector<int>& list) {
    return std::ranges::count(list, index) != 0;
  };
  RequireArgument(among(subgraph_.inputs) || among(subgraph_.outputs),
                  "tensor {} is not an input or output, so it takes no custom allocation", index);
  Slot& slot = SlotAt(index);
  const TfLiteAllocationType type = slot.tensor.allocation_type;
  RequireArgument(type == kTfLiteArenaRw || type == kTfLiteCustom,
                  "tensor {} is constant, variable or dynamic, so it takes no custom allocation",
                  index);
  slot.custom = memory;
  slot.tensor.allocation_type = kTfLiteCustom;
  slot.tensor.data.data = memory.data();
  // As in TFLite, memory that is large enough can be swapped between runs.
  if (memory.size() < slot.tensor.bytes) allocated_ = false;
}

bool Entry::PlannedFor(const Port& input) const {
  return HasShape(input.slot->tensor, planned_shapes_[input.index]);
}

void Entry::Allocate(Session& session) {
  const auto planned = [&](const Port& input) { return PlannedFor(input); };
  if (allocated_ && std::ranges::all_of(inputs_, planned)) return;
  Plan(session);
  if (has_run_) ResetVariables();
}

void Entry::Plan(Session& session) {
  allocated_ = false;
  planned_shapes_.clear();
  for (const Port& input : inputs_) planned_shapes_.push_back(ShapeOf(input.slot->tensor));
  session.ResizeInputs(planned_shapes_);
  for (const int index : variables_) Show(Tensor(index), session.variable(index).bytes);
  for (Port& input : inputs_) {
    TfLiteTensor& tensor = input.slot->tensor;
    input.data = nullptr;
    if (tensor.type == kTfLiteString || tensor.is_variable) continue;
    input.slot->Reserve(NeededBytes(tensor.type, planned_shapes_[input.index]));
  }
  PlanOutputs(session);
  allocated_ = true;
}

void Entry::PlanOutputs(Session& session) {
  std::set<int> shown(subgraph_.inputs.begin(), subgraph_.inputs.end());
  shown.insert(variables_.begin(), variables_.end());
  bound_outputs_.clear();
  copied_outputs_.clear();
  for (size_t i = 0; i < subgraph_.outputs.size(); ++i) {
    const int index = subgraph_.outputs[i];
    if (subgraph_.tensors[index].data.data() != nullptr || !shown.insert(index).second) continue;
    Slot& slot = SlotAt(index);
    session.BindOutput(i, {});
    const std::span<const int64_t> shape = session.output_shape(i);
    SetShape(slot.tensor, shape);
    const bool is_string = slot.tensor.type == kTfLiteString;
    if (!is_string) slot.Reserve(NeededBytes(slot.tensor.type, shape));
    const bool sized = session.output_shapes_known() && !is_string;
    (sized ? bound_outputs_ : copied_outputs_).push_back({i, &slot});
  }
}

void Entry::RequireAllocated() const {
  RequireArgument(allocated_, "AllocateTensors must come first, and again after a resize");
}

void Entry::LeaveSession() {
  allocated_ = false;
  for (const int index : variables_) Tensor(index).data.data = nullptr;
}

// Writing strings replaces a tensor's shape and data, and no AllocateTensors need follow.
void Entry::FollowInputs(Session& session) {
  for (const Port& input : inputs_) {
    if (PlannedFor(input)) continue;
    if (input.slot->tensor.type == kTfLiteString) {
      Plan(session);
    } else {
      allocated_ = false;
      RequireAllocated();
    }
  }
  for (Port& input : inputs_) {
    const TfLiteTensor& tensor = input.slot->tensor;
    if (tensor.is_variable || (tensor.data.data == input.data && tensor.type != kTfLiteString))
      continue;
    session.BindInput(input.index, ValuesOf(tensor));
    input.data = tensor.data.data;
  }
}

void Entry::Invoke(Session& session) {
  FollowInputs(session);
  for (Port& output : bound_outputs_) {
    const TfLiteTensor& tensor = output.slot->tensor;
    if (tensor.data.data == output.data) continue;
    session.BindOutput(output.index, ValuesOf(tensor));
    output.data = tensor.data.data;
  }
  has_run_ = true;
  session.Run();
  for (const Port& output : copied_outputs_) {
    const TensorView result = session.output(output.index);
    output.slot->Reserve(result.bytes.size());
    SetShape(output.slot->tensor, result.shape);
    std::ranges::copy(result.bytes, ValuesOf(output.slot->tensor).begin());
  }
}

// TFLite starts an int8 state at its zero point, and any other at zero.
void Entry::ResetVariables() {
  for (const int index : variables_) {
    const TfLiteTensor& tensor = Tensor(index);
    const int value = tensor.type == kTfLiteInt8 ? tensor.params.zero_point : 0;
    if (tensor.data.data != nullptr) std::memset(tensor.data.data, value, tensor.bytes);
  }
}

}  // namespace circlet::tflite_c
