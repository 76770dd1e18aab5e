#include "ops/control/control_flow.h"

#include "runtime/interpreter.h"

namespace circlet {
namespace {

template <typename T>
T Scalar(const DynamicTensor& tensor) {
  RequireValue(tensor.shape().elements() == 1, "the condition has shape {}; expected one value",
               tensor.shape());
  return *reinterpret_cast<const T*>(tensor.data());
}

void Copy(const DynamicTensor& source, DynamicTensor& target) {
  target.Assign(source.shape(), source.bytes());
}

// Ends a borrowing, by copying.
void Own(DynamicTensor& tensor) { Copy(tensor, tensor); }

}  // namespace

void Interpreter::RunControlFlow(Frame& frame, const Node& node) {
  if (const auto* branch = node.op.As<If>()) {
    const bool holds = Scalar<uint8_t>(frame.Value(node.inputs[0])) != 0;
    RunCall(frame, node, holds ? branch->then_subgraph : branch->else_subgraph, 1);
  } else if (const auto* choice = node.op.As<Case>()) {
    const auto index = static_cast<size_t>(Scalar<int32_t>(frame.Value(node.inputs[0])));
    RunCall(frame, node,
            static_cast<int>(choice->branches[std::min(index, choice->branches.size() - 1)]), 1);
  } else if (const auto* loop = node.op.As<While>()) {
    RunWhile(frame, node, loop->condition_subgraph, loop->body_subgraph);
  } else if (const auto* once = node.op.As<CallOnce>()) {
    if (!called_once_[once->subgraph]) RunCall(frame, node, once->subgraph, 0);
    called_once_[once->subgraph] = true;
  } else {
    const Call* call = node.op.Is<Call>() ? node.op.As<Call>() : node.op.As<Composite>();
    RunCall(frame, node, call->subgraph, 0);
  }
}

// The callee borrows its arguments, and its results last until it is invoked again.
Frame& Interpreter::Invoke(int subgraph, Frame& caller, std::span<const TensorId> arguments) {
  interrupt_.Check();
  PlanCache& plans = CacheFor(callees_, subgraph);
  Frame& callee = plans.frame();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const DynamicTensor& argument = caller.Value(arguments[i]);
    callee.Value(callee.subgraph().inputs[i]).Borrow(argument.shape(), argument.bytes());
  }
  RunSegments(plans);
  return callee;
}

void Interpreter::RunCall(Frame& frame, const Node& node, int subgraph, int first_argument) {
  Frame& callee = Invoke(subgraph, frame, std::span(node.inputs).subspan(first_argument));
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    Copy(callee.Value(callee.subgraph().outputs[i]), frame.Value(node.outputs[i]));
  }
}

// The node's outputs carry the loop's values. One that the body only passes on is not copied
// until the loop ends.
void Interpreter::RunWhile(Frame& frame, const Node& node, int condition, int body) {
  const std::vector<TensorId>& carried = node.outputs;
  for (size_t i = 0; i < carried.size(); ++i) {
    const DynamicTensor& first = frame.Value(node.inputs[i]);
    frame.Value(carried[i]).Borrow(first.shape(), first.bytes());
  }
  const auto holds = [&] {
    Frame& test = Invoke(condition, frame, carried);
    return Scalar<uint8_t>(test.Value(test.subgraph().outputs[0])) != 0;
  };
  const auto iterate = [&] {
    Frame& step = Invoke(body, frame, carried);
    const Subgraph& subgraph = step.subgraph();
    // An input that comes out at another position shows a value that is about to be overwritten.
    for (size_t i = 0; i < carried.size(); ++i) {
      const TensorId id = subgraph.outputs[i];
      DynamicTensor& result = step.Value(id);
      const bool passed_on = step.ReadyBefore(id, 0) && !subgraph.tensors[id].constant();
      if (passed_on && result.data() != frame.Value(carried[i]).data()) Own(result);
    }
    for (size_t i = 0; i < carried.size(); ++i) {
      const DynamicTensor& result = step.Value(subgraph.outputs[i]);
      DynamicTensor& value = frame.Value(carried[i]);
      if (result.data() != value.data() || !(result.shape() == value.shape())) Copy(result, value);
    }
  };
  try {
    while (holds()) iterate();
    for (const TensorId id : carried) Own(frame.Value(id));
  } catch (...) {
    // They must not go on showing memory that the caller may free.
    for (const TensorId id : carried) frame.Value(id).Borrow(frame.Value(id).shape(), {});
    throw;
  }
}

}  // namespace circlet
