#include "array_session.h"

#include <algorithm>
#include <optional>

#include "base/error.h"
#include "circlet/fit.h"
#include "compiling.h"
#include "errors.h"
#include "gil.h"

namespace circlet::python {
namespace {

Session NewSession(const CompiledModel& model, double timeout_seconds) {
  const Compiling compiling(timeout_seconds);
  return Session(model);
}

std::string_view KeyOf(const Model& model, int subgraph) {
  if (subgraph == 0) return "";
  for (const Signature& signature : model.signatures()) {
    if (signature.subgraph == subgraph && !signature.key.empty()) return signature.key;
  }
  Fail(ErrorCode::kInvalidArgument, "no signature leads to subgraph {}", subgraph);
}

void RequireShape(size_t output, const HeldArray& array, std::span<const int64_t> shape) {
  const std::vector<int64_t> given(array.shape().begin(), array.shape().end());
  RequireArgument(std::equal(given.begin(), given.end(), shape.begin(), shape.end()),
                  "output {} has shape [{}], but its array has [{}]", output, Join(shape),
                  Join(given));
}

}  // namespace

// One call's use of the session. It ends with no array bound.
class ArraySession::Turn {
 public:
  Turn(ArraySession& owner, int subgraph) : owner_(owner) {
    RequireValue(!owner.busy_, "the model is already running");
    owner.busy_ = true;
    try {
      entry_ = &owner.Select(subgraph);
    } catch (...) {
      owner.busy_ = false;
      throw;
    }
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    owner_.Unbind(*entry_, &Port::held);
    owner_.busy_ = false;
  }

  Entry& entry() const { return *entry_; }

 private:
  ArraySession& owner_;
  Entry* entry_;
};

ArraySession::Entry::Entry(const Model& model, int index)
    : inputs(model.subgraph(index).inputs.size()), outputs(model.subgraph(index).outputs.size()) {
  const SubgraphInfo& subgraph = model.subgraph(index);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorInfo& tensor = expected.emplace_back(subgraph.tensors[subgraph.inputs[i]]);
    inputs[i].type = tensor.type;
    inputs[i].is_variable = tensor.is_variable;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].type = subgraph.tensors[subgraph.outputs[i]].type;
  }
  const auto signature = std::ranges::find(model.signatures(), index, &Signature::subgraph);
  if (signature != model.signatures().end()) expected = signature->inputs;
}

ArraySession::ArraySession(const CompiledModel& model, double timeout_seconds)
    : model_(model.model()),
      session_(NewSession(model, timeout_seconds)),
      timeout_seconds_(timeout_seconds),
      options_(LimitsOf(timeout_seconds)) {}

ArraySession::Entry& ArraySession::Select(int subgraph) {
  if (subgraph != selected_) {
    // A switch is usually too quick to be worth releasing the lock.
    std::optional<Compiling> compiling;
    if (!entries_.contains(subgraph)) compiling.emplace(timeout_seconds_);
    session_.SelectSignature(KeyOf(model_, subgraph));
  }
  selected_ = subgraph;
  return entries_.try_emplace(subgraph, model_, subgraph).first->second;
}

void ArraySession::Plan(Entry& entry, const Shapes& shapes, bool on_purpose) {
  entry.planned = false;
  {
    const Compiling compiling(timeout_seconds_);
    on_purpose ? session_.ResizeInputs(shapes) : FitInputs(session_, entry.expected, shapes);
  }
  entry.shapes = shapes;
  const bool known = session_.output_shapes_known();
  for (size_t i = 0; i < entry.outputs.size(); ++i) {
    Port& output = entry.outputs[i];
    output.shape.reset();
    if (known && output.type != DataType::kString) output.shape = ToTuple(session_.output_shape(i));
  }
  entry.planned = true;
}

void ArraySession::FitToArrays(Entry& entry) {
  const auto fits = [](const Port& input, const std::vector<int64_t>& shape) {
    const auto given = input.held.shape();
    return std::equal(given.begin(), given.end(), shape.begin(), shape.end());
  };
  if (entry.planned &&
      std::equal(entry.inputs.begin(), entry.inputs.end(), entry.shapes.begin(), fits)) {
    return;
  }
  Shapes shapes;
  for (const Port& input : entry.inputs) {
    shapes.emplace_back(input.held.shape().begin(), input.held.shape().end());
  }
  Plan(entry, shapes, /*on_purpose=*/false);
}

void ArraySession::BindInput(const Entry& entry, size_t index, const HeldArray& array) {
  if (entry.inputs[index].is_variable) {  // Kernels write to it.
    session_.SetInput(index, array.bytes());
  } else {
    session_.BindInput(index, array.bytes());
  }
}

// Returns the outputs, with None for those whose size only the run can tell.
nb::list ArraySession::Bind(Entry& entry, const nb::tuple& given) {
  for (size_t i = 0; i < entry.inputs.size(); ++i) BindInput(entry, i, entry.inputs[i].held);
  nb::list arrays;
  for (size_t i = 0; i < entry.outputs.size(); ++i) {
    Port& output = entry.outputs[i];
    if (i < given.size() && !given[i].is_none()) {
      const bool usable = output.type != DataType::kString &&
                          output.held.Hold(given[i], output.type) && output.held.writable();
      RequireArgument(usable, "output {} needs a writable, row-major array of {}", i, output.type);
      if (output.shape.is_valid()) RequireShape(i, output.held, session_.output_shape(i));
      session_.BindOutput(i, output.held.bytes());
      arrays.append(given[i]);
      continue;
    }
    if (!output.shape.is_valid()) {
      arrays.append(nb::none());
      continue;
    }
    const nb::object array = EmptyArray(output.type, nb::borrow<nb::tuple>(output.shape));
    output.held.Require(array, output.type);
    session_.BindOutput(i, output.held.bytes());
    arrays.append(array);
  }
  return arrays;
}

void ArraySession::Unbind(Entry& entry, HeldArray Port::*array) {
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    Port& input = entry.inputs[i];
    if ((input.*array).Release() && !input.is_variable) session_.BindInput(i, {});
  }
  for (size_t i = 0; i < entry.outputs.size(); ++i) {
    if ((entry.outputs[i].*array).Release()) session_.BindOutput(i, {});
  }
}

nb::object ArraySession::Run(int subgraph, const nb::tuple& inputs) {
  return RunInto(subgraph, inputs, nb::tuple());
}

nb::object ArraySession::RunInto(int subgraph, const nb::tuple& inputs, const nb::tuple& outputs) {
  const Turn turn(*this, subgraph);
  Entry& entry = turn.entry();
  if (inputs.size() != entry.inputs.size()) return nb::none();
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    if (!entry.inputs[i].held.Hold(inputs[i], entry.inputs[i].type)) return nb::none();
  }
  FitToArrays(entry);
  nb::list arrays = Bind(entry, outputs);
  {
    const WithoutGil released;
    session_.Run(options_);
  }
  for (size_t i = 0; i < entry.outputs.size(); ++i) {
    if (entry.outputs[i].shape.is_valid()) continue;
    if (arrays[i].is_none()) {
      arrays[i] = CopyToArray(session_.output(i));
    } else {
      RequireShape(i, entry.outputs[i].held, session_.output_shape(i));
    }
  }
  return arrays;
}

nb::list ArraySession::Resize(int subgraph, const Shapes& shapes) {
  const Turn turn(*this, subgraph);
  Unbind(turn.entry(), &Port::pinned);
  Plan(turn.entry(), shapes, /*on_purpose=*/true);
  nb::list known;
  for (const Port& output : turn.entry().outputs) {
    known.append(output.shape.is_valid() ? output.shape : nb::none());
  }
  return known;
}

void ArraySession::Pin(int subgraph, const nb::tuple& inputs, const nb::tuple& outputs) {
  const Turn turn(*this, subgraph);
  Entry& entry = turn.entry();
  Unbind(entry, &Port::pinned);
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    entry.inputs[i].pinned.Require(inputs[i], entry.inputs[i].type);
    BindInput(entry, i, entry.inputs[i].pinned);
  }
  for (size_t i = 0; i < entry.outputs.size(); ++i) {
    if (outputs[i].is_none()) continue;
    entry.outputs[i].pinned.Require(outputs[i], entry.outputs[i].type);
    session_.BindOutput(i, entry.outputs[i].pinned.bytes());
  }
}

void ArraySession::RunPinned(int subgraph) {
  const Turn turn(*this, subgraph);
  const WithoutGil released;
  session_.Run(options_);
}

std::vector<std::string> ArraySession::Backends(int subgraph) {
  const Turn turn(*this, subgraph);
  return session_.backends();
}

void ArraySession::Expect(int subgraph, const Shapes& shapes) {
  const Turn turn(*this, subgraph);
  Entry& entry = turn.entry();
  Plan(entry, shapes, /*on_purpose=*/true);
  for (size_t i = 0; i < shapes.size(); ++i) {
    std::vector<int64_t>& signature = entry.expected[i].shape_signature;
    if (signature.size() != shapes[i].size()) signature = shapes[i];
    for (size_t axis = 0; axis < signature.size(); ++axis) {
      if (signature[axis] >= 0) signature[axis] = shapes[i][axis];
    }
  }
}

nb::object ArraySession::Read(int subgraph, int tensor) {
  const Turn turn(*this, subgraph);
  return CopyToArray(session_.tensor(tensor));
}

nb::tuple ArraySession::ShapeOf(int subgraph, int tensor) {
  const Turn turn(*this, subgraph);
  return ToTuple(session_.tensor(tensor).shape);
}

void ArraySession::WriteVariable(int subgraph, int tensor, nb::handle array) {
  const Turn turn(*this, subgraph);
  const MutableTensorView variable = session_.variable(tensor);
  HeldArray held;
  held.Require(array, variable.type);
  RequireArgument(held.bytes().size() == variable.bytes.size(), "tensor {} takes {} bytes, not {}",
                  tensor, variable.bytes.size(), held.bytes().size());
  std::copy(held.bytes().begin(), held.bytes().end(), variable.bytes.begin());
}

void ArraySession::Reset() {
  const Turn turn(*this, selected_);
  session_.ResetState();
}

}  // namespace circlet::python
