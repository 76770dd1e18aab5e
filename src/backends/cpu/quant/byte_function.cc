#include "backends/cpu/quant/byte_function.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/dispatch.h"
#include "backends/cpu/quant/binary.h"
#include "backends/cpu/quant/kernels.h"
#include "backends/cpu/quant/operands.h"

namespace circlet::cpu {
namespace {

// Longer functions are split, which keeps the search short.
constexpr size_t kMaxNodes = 12;

bool IsScalarConstant(const Operand& tensor) { return tensor.constant() && tensor.elements() == 1; }

// Tensors that are functions of one input.
class Tables {
 public:
  Tables(const Operand& input, Isa isa) : isa_(isa), known_(1) {
    known_[0].tensor = &input;
    std::iota(known_[0].table.begin(), known_[0].table.end(), 0);
  }

  const ByteTable& last() const { return known_.back().table; }

  // Adds the node's output, if it is such a function.
  bool Add(const BoundNode& node) {
    if (node.input_count() == 0 || node.output_count() != 1 || !Is8Bit(node.Output())) return false;
    ByteTable table;
    if (IsByteBinary(node)) {
      const auto a = Find(node.Input(0));
      const auto b = Find(node.Input(1));
      if (!a || !b) return false;
      BinaryKernelOf(node, isa_)(BinaryConstantsOf(node), a->data(), b->data(), table.data(),
                                 table.size());
    } else {
      const auto input = node.input_count() == 1 ? Find(node.Input(0)) : std::nullopt;
      const StepMap map = input ? QuantizedUnary(node) : StepMap();
      if (!map) return false;
      const ByteTable own = Tabulate(map, node.Input(0).dtype);
      for (size_t i = 0; i < table.size(); ++i) table[i] = own[(*input)[i]];
    }
    known_.push_back({&node.Output(), table});
    return true;
  }

 private:
  std::optional<ByteTable> Find(const Operand& tensor) const {
    for (const Known& known : known_) {
      if (known.tensor->id == tensor.id) return known.table;
    }
    if (!IsScalarConstant(tensor) || !Is8Bit(tensor)) return {};
    ByteTable table;
    table.fill(tensor.Values<uint8_t>()[0]);
    return table;
  }

  struct Known {
    const Operand* tensor;
    ByteTable table;
  };
  Isa isa_;
  std::vector<Known> known_;
};

// The input that is not a constant scalar, if there is one.
const Operand& VariableInput(const BoundNode& node) {
  return node.Input(node.input_count() == 2 && IsScalarConstant(node.Input(0)) ? 1 : 0);
}

void AddLookUp(const Operand& input, const ByteFunction& function, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const auto look_up = SimdKernels<PointwiseKernels>(planner.isa()).look_up;
  const Buffer from = builder.Read(input);
  const Buffer to = builder.Write(function.nodes.back()->Output());
  builder.AllowInPlace(to, from);
  const Interval elements = {0, input.elements()};
  const Index tasks = TaskCount(0.4 * elements.size(), builder.threads());
  builder.AddStep("q8_table", function.nodes, [=, table = function.table](StepContext& context) {
    context.ParallelFor(tasks, [&](size_t task, int) {
      const Interval part = elements.Part(task, tasks);
      look_up(table.data(), from.data<uint8_t>() + part.begin, to.data<uint8_t>() + part.begin,
              part.size());
    });
  });
}

}  // namespace

std::optional<ByteFunction> FindByteFunction(const Operand& input, const BoundNode* first,
                                             const Planner& planner) {
  const Sequence& sequence = planner.sequence();
  // The readers of what has been computed so far, all of which must join the function.
  std::vector<const BoundNode*> waiting;
  const auto await_readers = [&](const Operand& tensor) {
    for (const BoundNode* reader : sequence.Consumers(tensor)) waiting.push_back(reader);
    return !sequence.Escapes(tensor);
  };
  if (first != nullptr) {
    waiting.push_back(first);
  } else if (!await_readers(input)) {
    return {};
  }
  Tables tables(input, planner.isa());
  std::vector<const BoundNode*> nodes;
  std::optional<ByteFunction> function;
  while (!waiting.empty() && nodes.size() < kMaxNodes) {
    const BoundNode* node = *std::min_element(waiting.begin(), waiting.end());
    if (planner.Claimed(*node) || !tables.Add(*node)) break;
    std::erase(waiting, node);
    nodes.push_back(node);
    if (waiting.empty()) function = {nodes, tables.last()};
    if (!await_readers(node->Output())) break;
  }
  return function;
}

Support SupportsByteFunction(const BoundNode& node, Isa isa) {
  return Tables(VariableInput(node), isa).Add(node)
             ? Support::Yes()
             : Support::No("it is not a function from one quantized 8-bit tensor to another");
}

void BuildByteFunction(const BoundNode& node, Planner& planner) {
  Tables tables(VariableInput(node), planner.isa());
  tables.Add(node);
  AddLookUp(VariableInput(node), {{&node}, tables.last()}, planner);
}

std::optional<Group> MatchByteFunctions(const BoundNode& node, const Planner& planner) {
  if (node.input_count() == 0 || node.input_count() > 2 || node.OptionalInput(0) == nullptr)
    return {};
  if (node.input_count() == 2 && !IsByteBinary(node)) return {};
  const Operand& input = VariableInput(node);
  if (!Is8Bit(input)) return {};
  std::optional<ByteFunction> function = FindByteFunction(input, &node, planner);
  if (!function) return {};
  return Group{function->nodes,
               [&input, function](Planner& later) { AddLookUp(input, *function, later); }};
}

}  // namespace circlet::cpu
