#include "ops/control/control_flow.h"

#include <algorithm>
#include <optional>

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

// While it lives, the body writes each edited list over the loop's own.
class ListsInPlace {
 public:
  ListsInPlace(Frame& frame, const Node& node, Frame& body, std::span<const int> lists)
      : body_(body), lists_(lists) {
    for (const int i : lists) ResultAt(i).Offer(frame.Value(node.outputs[i]).bytes());
  }
  ListsInPlace(const ListsInPlace&) = delete;
  ListsInPlace& operator=(const ListsInPlace&) = delete;
  ~ListsInPlace() {
    for (const int i : lists_) ResultAt(i).Offer({});
  }

 private:
  DynamicTensor& ResultAt(int i) const { return body_.Value(body_.subgraph().outputs[i]); }

  Frame& body_;
  std::span<const int> lists_;
};

// How many turns a loop is about to take, where that follows from its bounds.
std::optional<int64_t> CountTurns(Frame& frame, const Node& node, const LoopFacts& facts) {
  std::optional<int64_t> turns;
  for (const LoopBound& bound : facts.bounds) {
    const bool constant = bound.limit == LoopBound::kConstant;
    const DynamicTensor& counter = frame.Value(node.inputs[bound.counter]);
    const DynamicTensor& limit = constant ? counter : frame.Value(node.inputs[bound.limit]);
    if (counter.shape().elements() != 1 || limit.shape().elements() != 1) return std::nullopt;
    const int64_t end = constant ? bound.constant : Scalar<int32_t>(limit);
    turns = std::min(turns.value_or(INT64_MAX), end - Scalar<int32_t>(counter));
  }
  return turns;
}

}  // namespace

void Interpreter::RunControlFlow(Frame& frame, const Node& node, size_t end) {
  if (const auto* branch = node.op.As<If>()) {
    const bool holds = Scalar<uint8_t>(frame.Value(node.inputs[0])) != 0;
    RunCall(frame, node, holds ? branch->then_subgraph : branch->else_subgraph, 1);
  } else if (const auto* choice = node.op.As<Case>()) {
    const auto index = static_cast<size_t>(Scalar<int32_t>(frame.Value(node.inputs[0])));
    RunCall(frame, node,
            static_cast<int>(choice->branches[std::min(index, choice->branches.size() - 1)]), 1);
  } else if (node.op.Is<While>()) {
    RunWhile(frame, node, end);
  } else if (const auto* once = node.op.As<CallOnce>()) {
    if (!called_once_[once->subgraph]) RunCall(frame, node, once->subgraph, 0);
    called_once_[once->subgraph] = true;
  } else {
    const Call* call = node.op.Is<Call>() ? node.op.As<Call>() : node.op.As<Composite>();
    RunCall(frame, node, call->subgraph, 0);
  }
}

// The callee borrows its arguments, and its results last until it is invoked again.
Frame& Interpreter::Invoke(int subgraph, Frame& caller, std::span<const TensorId> arguments,
                           std::span<const TensorTie> ties) {
  interrupt_.Check();
  PlanCache& plans = CacheFor(callees_, subgraph);
  Frame& callee = plans.frame();
  for (size_t i = 0; i < arguments.size(); ++i) {
    const DynamicTensor& argument = caller.Value(arguments[i]);
    callee.Value(callee.subgraph().inputs[i]).Borrow(argument.shape(), argument.bytes());
  }
  plans.SetTies(ties);
  RunSegments(plans);
  return callee;
}

void Interpreter::RunCall(Frame& frame, const Node& node, int subgraph, int first_argument) {
  Frame& callee = Invoke(subgraph, frame, std::span(node.inputs).subspan(first_argument));
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    Copy(callee.Value(callee.subgraph().outputs[i]), frame.Value(node.outputs[i]));
  }
}

const Interpreter::Loop& Interpreter::LoopOf(const Node& node) {
  if (const auto known = loops_.find(&node); known != loops_.end()) return known->second;
  const Graph& graph = workspace_.compilation().graph();
  const Subgraph& body = graph.subgraphs[node.op.As<While>()->body_subgraph];
  Loop loop = {AnalyzeLoop(graph, node), {}};
  for (size_t i = 0; loop.facts.regular && i < body.inputs.size(); ++i) {
    if (!loop.facts.invariant[i]) loop.ties.push_back({body.outputs[i], body.inputs[i]});
  }
  std::sort(loop.ties.begin(), loop.ties.end());
  return loops_[&node] = std::move(loop);
}

// The node's outputs carry the loop's values. They borrow the invariant ones and own the others,
// which the body updates in place where it can. `end` is the position after the node.
void Interpreter::RunWhile(Frame& frame, const Node& node, size_t end) {
  const Loop& loop = LoopOf(node);
  const std::vector<TensorId>& carried = node.outputs;
  const auto holds = [&] {
    Frame& test = Invoke(node.op.As<While>()->condition_subgraph, frame, carried);
    return Scalar<uint8_t>(test.Value(test.subgraph().outputs[0])) != 0;
  };
  try {
    for (size_t i = 0; i < carried.size(); ++i) {
      const DynamicTensor& first = frame.Value(node.inputs[i]);
      frame.Value(carried[i]).Borrow(first.shape(), first.bytes());
      if (!loop.facts.invariant[i]) Own(frame.Value(carried[i]));
    }
    if (const std::optional<int64_t> turns = CountTurns(frame, node, loop.facts)) {
      for (int64_t turn = 0; turn < *turns; ++turn) RunTurn(frame, node, loop);
    } else {
      while (holds()) RunTurn(frame, node, loop);
    }
    for (const TensorId id : carried) {
      if (frame.NeededFrom(id, end)) Own(frame.Value(id));
    }
  } catch (...) {
    // They must not go on showing memory that the caller may free.
    for (const TensorId id : carried) frame.Value(id).Borrow(frame.Value(id).shape(), {});
    throw;
  }
}

void Interpreter::RunTurn(Frame& frame, const Node& node, const Loop& loop) {
  const std::vector<TensorId>& carried = node.outputs;
  const int index = node.op.As<While>()->body_subgraph;
  Frame& body = CacheFor(callees_, index).frame();
  const ListsInPlace lists(frame, node, body, loop.facts.edited_lists);
  Invoke(index, frame, carried, loop.ties);
  const Subgraph& subgraph = body.subgraph();
  // An input that comes out at another position shows a value that is about to be overwritten.
  for (size_t i = 0; i < carried.size(); ++i) {
    const TensorId id = subgraph.outputs[i];
    if (!body.ReadyBefore(id, 0) || subgraph.tensors[id].constant()) continue;
    if (body.Value(id).data() != frame.Value(carried[i]).data()) Own(body.Value(id));
  }
  for (size_t i = 0; i < carried.size(); ++i) {
    if (loop.facts.invariant[i]) continue;
    const DynamicTensor& result = body.Value(subgraph.outputs[i]);
    DynamicTensor& value = frame.Value(carried[i]);
    Copy(result, value);
  }
}

}  // namespace circlet
