#include "runtime/entry_point.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "graph/strings.h"

namespace circlet {
namespace {

bool IsAligned(std::span<const std::byte> bytes, DataType type) {
  return reinterpret_cast<uintptr_t>(bytes.data()) % ElementAlignment(type) == 0;
}

// Zeros, or empty strings.
void Clear(DynamicTensor& value, DataType type) {
  const int64_t count = value.shape().elements();
  if (type != DataType::kString) {
    const size_t bytes = ByteSize(type, count);
    std::memset(value.Resize(value.shape(), bytes), 0, bytes);
    return;
  }
  StringWriter writer(value.Resize(value.shape(), StringTensorBytes(count, 0)), count);
  for (int64_t i = 0; i < count; ++i) writer.Append("");
}

}  // namespace

EntryPoint::EntryPoint(Interpreter& interpreter, const Compilation& compilation, int subgraph)
    : interpreter_(interpreter),
      compilation_(compilation),
      subgraph_(subgraph),
      plans_(interpreter.Entry(subgraph)),
      frame_(plans_.frame()) {
  const std::vector<circlet::Tensor>& tensors = frame_.subgraph().tensors;
  bool resizable = false;
  for (const TensorId id : frame_.subgraph().inputs) {
    DynamicTensor& value = frame_.Value(id);
    inputs_.push_back(
        {id, &value, tensors[id].type.dtype, {}, value.bytes().size(), tensors[id].is_variable});
    resizable |= tensors[id].has_dynamic_shape();
  }
  for (const TensorId id : frame_.subgraph().outputs) {
    outputs_.push_back({id, &frame_.Value(id), tensors[id].type.dtype});
  }
  if (compilation.IsBlocked(subgraph)) return;
  try {
    output_shapes_known_ = Interpreter::Prepare(plans_);
  } catch (const Error& error) {
    // Files hold 1 for a size that is left open, which need not suit the model. If the inputs are
    // not resized, the run reports it.
    if (!resizable || error.code() != ErrorCode::kInvalidModel) throw;
  }
}

EntryPoint::Port& EntryPoint::At(std::vector<Port>& ports, size_t index, std::string_view role) {
  RequireArgument(index < ports.size(), "there is no {} {}: the model has {}", role, index,
                  ports.size());
  return ports[index];
}

std::string EntryPoint::Describe(std::string_view role, size_t index, const Port& port) const {
  return Format("{} {} '{}' ({}{})", role, index, frame_.subgraph().tensors[port.id].name,
                port.dtype, port.value->shape());
}

std::vector<Shape> EntryPoint::InputShapes() const {
  std::vector<Shape> shapes;
  shapes.reserve(inputs_.size());
  for (const Port& input : inputs_) shapes.push_back(input.value->shape());
  return shapes;
}

// Planning comes first, so that a shape which does not fit costs no input its values.
void EntryPoint::Resize(const std::vector<Shape>& shapes) {
  compilation_.RequireRunnable(subgraph_);
  RequireArgument(shapes.size() == inputs_.size(),
                  "{} shapes were given, but the model has {} inputs", shapes.size(),
                  inputs_.size());
  const std::vector<Shape> old = InputShapes();
  const auto show = [&](const std::vector<Shape>& these) {
    for (size_t i = 0; i < inputs_.size(); ++i) inputs_[i].value->Borrow(these[i], {});
  };
  show(shapes);
  try {
    output_shapes_known_ = Interpreter::Prepare(plans_);
  } catch (...) {
    show(old);
    try {
      Interpreter::Prepare(plans_);  // Gives the outputs their old shapes again.
    } catch (const Error&) {
      output_shapes_known_ = false;
    }
    throw;
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (shapes[i] == old[i]) continue;
    inputs_[i].bound = {};
    inputs_[i].has_own_value = false;
    bindings_changed_ = true;
  }
  if (shapes == old) return;
  for (Port& output : outputs_) {
    output.copy.reset();
    // It may show an input's buffer, which is about to move.
    if (output.in_place) output.value->Borrow(output.value->shape(), {});
  }
}

void EntryPoint::ShowOwnValue(Port& input) {
  DynamicTensor& value = *input.value;
  if (input.has_own_value) {
    value.Resize(value.shape(), input.own_bytes);
    return;
  }
  Clear(value, input.dtype);
  input.own_bytes = value.bytes().size();
  input.has_own_value = true;
}

MutableTensorView EntryPoint::Input(size_t index) {
  Port& input = At(inputs_, index, "input");
  ShowOwnValue(input);
  return {input.dtype, input.value->shape().dims(), input.value->bytes()};
}

void EntryPoint::CheckInput(size_t index, std::span<const std::byte> bytes) {
  const Port& input = inputs_[index];
  const int64_t count = input.value->shape().elements();
  if (input.dtype == DataType::kString) {
    try {
      return CheckStrings(bytes, count);
    } catch (const Error& error) {
      Fail(ErrorCode::kInvalidArgument, "{}: {}", Describe("input", index, input), error.what());
    }
  }
  if (bytes.size() == ByteSize(input.dtype, count)) return;
  Fail(ErrorCode::kInvalidArgument, "{} takes {} bytes, but {} were given",
       Describe("input", index, input), ByteSize(input.dtype, count), bytes.size());
}

void EntryPoint::SetInput(size_t index, std::span<const std::byte> bytes) {
  Port& input = At(inputs_, index, "input");
  CheckInput(index, bytes);
  input.value->Assign(input.value->shape(), bytes);
  bindings_changed_ |= input.bound.data() != nullptr || bytes.size() != input.own_bytes;
  input.bound = {};
  input.own_bytes = bytes.size();
  input.has_own_value = true;
}

void EntryPoint::BindInput(size_t index, std::span<const std::byte> bytes) {
  Port& input = At(inputs_, index, "input");
  if (bytes.data() != nullptr) CheckInput(index, bytes);
  if (input.tie != nullptr) BindOutput(input.tie - outputs_.data(), {});
  input.bound = {const_cast<std::byte*>(bytes.data()), bytes.size()};
  input.value->Borrow(input.value->shape(), {});
  bindings_changed_ = true;
}

void EntryPoint::BindOutput(size_t index, std::span<std::byte> bytes) {
  Port& output = At(outputs_, index, "output");
  DynamicTensor& value = *output.value;
  value.Offer({});
  // The caller may free the memory that was bound.
  if (value.data() == output.bound.data() && !frame_.ReadyBefore(output.id, 0))
    value.Borrow(value.shape(), {});
  if (output.tie != nullptr) std::exchange(output.tie, nullptr)->tie = nullptr;
  output.bound = bytes;
  bindings_changed_ = true;
}

void EntryPoint::CheckTie(size_t index, const Port& output, const Port& input) const {
  if (output.dtype == input.dtype &&
      output.value->shape().elements() == input.value->shape().elements())
    return;
  Fail(ErrorCode::kInvalidArgument, "{} cannot be tied to {}: their types or sizes differ",
       Describe("output", index, output), Describe("input", &input - inputs_.data(), input));
}

void EntryPoint::Tie(size_t output_index, size_t input_index, std::span<std::byte> memory) {
  Port& output = At(outputs_, output_index, "output");
  Port& input = At(inputs_, input_index, "input");
  RequireArgument(input.dtype != DataType::kString, "{} holds strings, which cannot be tied",
                  Describe("input", input_index, input));
  // Otherwise each run checks it: the caller may be about to resize the inputs.
  if (output.dtype != input.dtype || output_shapes_known_) CheckTie(output_index, output, input);
  BindInput(input_index, memory);
  BindOutput(output_index, {});
  output.tie = &input;
  input.tie = &output;
}

bool EntryPoint::InPlace(size_t output) { return At(outputs_, output, "output").in_place; }

void EntryPoint::ResetState() {
  for (Port& input : inputs_) {
    if (input.tie == nullptr || input.bound.data() != nullptr) continue;
    input.has_own_value = false;
    ShowOwnValue(input);
  }
}

std::span<std::byte> EntryPoint::BufferOf(const Port& input) {
  return input.bound.data() != nullptr ? input.bound : input.value->bytes();
}

// Sorts the inputs' and the bound outputs' memory by address, to find what overlaps.
void EntryPoint::PlaceOutputs() {
  extents_.clear();
  ties_.clear();
  for (Port& input : inputs_) extents_.push_back({BufferOf(input), &input, true});
  for (Port& output : outputs_) {
    if (output.tie != nullptr) output.bound = BufferOf(*output.tie);
    output.value->Offer({});
    output.copy.reset();
    if (!output.bound.empty()) extents_.push_back({output.bound, &output, false});
  }
  const auto start = [](const Extent& e) { return reinterpret_cast<uintptr_t>(e.bytes.data()); };
  std::sort(extents_.begin(), extents_.end(), [&](const Extent& a, const Extent& b) {
    return std::pair(start(a), b.is_input) < std::pair(start(b), a.is_input);
  });
  for (auto first = extents_.begin(), next = first; first != extents_.end(); first = next) {
    uintptr_t end = 0;
    do {
      end = std::max(end, start(*next) + next->bytes.size());
    } while (++next != extents_.end() && start(*next) < end);
    PlaceOverlapping({first, next});
  }
  std::sort(ties_.begin(), ties_.end());
  plans_.SetTies(ties_);
  bindings_changed_ = false;
}

// An output is computed in the caller's memory if that is aligned and holds no input. If it holds
// exactly one, the plans decide. Otherwise the output is copied there after the run.
void EntryPoint::PlaceOverlapping(std::span<const Extent> extents) {
  const auto inputs = std::count_if(extents.begin(), extents.end(),
                                    [](const Extent& extent) { return extent.is_input; });
  if (inputs == std::ssize(extents)) return;
  const Extent& first = extents.front();
  const Extent& last = extents.back();
  // A tensor that is listed as two inputs shows the memory of only one.
  if (extents.size() == 2 && first.is_input && first.port->value->data() == last.bytes.data()) {
    ties_.push_back({last.port->id, first.port->id});
  }
  for (const auto& [bytes, port, is_input] : extents) {
    if (inputs == 0 && !frame_.ReadyBefore(port->id, 0) && IsAligned(bytes, port->dtype))
      port->value->Offer(port->bound);
    if (!is_input || !frame_.NeededFrom(port->id, SIZE_MAX - 1)) continue;
    for (Port& output : outputs_) {
      if (output.id == port->id) output.copy = std::make_unique<DynamicTensor>();
    }
  }
}

void EntryPoint::DeliverOutputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Port& output = outputs_[i];
    const std::span<const std::byte> result = output.value->bytes();
    if (output.tie != nullptr) CheckTie(i, output, *output.tie);
    if (output.bound.data() != nullptr && result.size() > output.bound.size()) {
      Fail(ErrorCode::kInvalidArgument, "{} needs {} bytes, but its buffer has {}",
           Describe("output", i, output), result.size(), output.bound.size());
    }
    if (output.copy) output.copy->Assign(output.value->shape(), result);
    output.in_place = result.data() == output.bound.data();
  }
  for (const Port& output : outputs_) {
    if (output.bound.data() == nullptr || output.in_place) continue;
    const std::span<const std::byte> result = (output.copy ? *output.copy : *output.value).bytes();
    std::memmove(output.bound.data(), result.data(), result.size());
  }
}

void EntryPoint::Run(const RunOptions* options) {
  compilation_.RequireRunnable(subgraph_);
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Port& input = inputs_[i];
    DynamicTensor& value = *input.value;
    if (input.bound.data() == nullptr) {
      ShowOwnValue(input);
    } else if (IsAligned(input.bound, input.dtype)) {
      value.Borrow(value.shape(), input.bound);
    } else {
      value.Assign(value.shape(), input.bound);
    }
    // Its offsets may have been rewritten in place, and a tensor may be listed as two inputs.
    if (input.dtype == DataType::kString || value.bytes().size() != input.own_bytes)
      CheckInput(i, value.bytes());
  }
  if (bindings_changed_) PlaceOutputs();
  interpreter_.Run(plans_, options);
  DeliverOutputs();
}

// A tensor that nothing has computed yet shows zeros.
MutableTensorView EntryPoint::View(TensorId id) {
  DynamicTensor& value = frame_.Value(id);
  const DataType type = frame_.subgraph().tensors[id].type.dtype;
  if (value.bytes().empty() && value.shape().elements() != 0) {
    const auto input = std::find_if(inputs_.begin(), inputs_.end(),
                                    [&](const Port& port) { return port.id == id; });
    if (input == inputs_.end()) {
      value.Offer({});
      bindings_changed_ = true;
      Clear(value, type);
    } else if (input->bound.data() != nullptr) {
      return {type, value.shape().dims(), input->bound};
    } else {
      ShowOwnValue(*input);
    }
  }
  return {type, value.shape().dims(), value.bytes()};
}

TensorView EntryPoint::Output(size_t index) {
  const Port& output = At(outputs_, index, "output");
  if (output.copy && !output.copy->bytes().empty())
    return {output.dtype, output.copy->shape().dims(), output.copy->bytes()};
  const MutableTensorView view = View(output.id);
  return {view.type, view.shape, view.bytes};
}

TensorView EntryPoint::Tensor(int id) {
  const Subgraph& source = compilation_.source().subgraphs[frame_.index()];
  RequireArgument(id >= 0 && id < std::ssize(source.tensors),
                  "there is no tensor {}: the model has {}", id, source.tensors.size());
  const circlet::Tensor& tensor = source.tensors[id];
  const bool is_input = std::count(source.inputs.begin(), source.inputs.end(), id) != 0;
  RequireArgument(
      is_input || tensor.constant() || tensor.is_variable || frame_.NeededFrom(id, SIZE_MAX - 1),
      "tensor {} '{}' was not kept: its memory is reused, or it was fused away", id, tensor.name);
  const MutableTensorView view = View(id);
  return {view.type, view.shape, view.bytes};
}

MutableTensorView EntryPoint::Variable(int id) {
  const std::vector<circlet::Tensor>& tensors = frame_.subgraph().tensors;
  RequireArgument(id >= 0 && id < std::ssize(tensors) && tensors[id].is_variable,
                  "tensor {} is not a variable", id);
  return View(id);
}

}  // namespace circlet
