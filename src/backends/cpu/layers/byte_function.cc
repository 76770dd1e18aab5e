#include "backends/cpu/layers/byte_function.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/kernels/byte_table.h"
#include "backends/cpu/layers/int8_binary.h"
#include "backends/cpu/layers/int8_conversion.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/machine/tasks.h"
#include "ops/math/conversion.h"
#include "ops/math/unary.h"

namespace circlet::cpu {
namespace {

// Longer functions are split, which keeps the search short.
constexpr size_t kMaxNodes = 12;

bool IsScalarConstant(const Operand& tensor) { return tensor.constant() && tensor.elements() == 1; }

// What a float tensor holds for each input byte.
using RealTable = std::array<float, 256>;

template <typename... Ops>
bool ApplyAnyOf(const BoundNode& node, RealTable& values) {
  const auto apply = [&](const auto* op) {
    if (op != nullptr) std::transform(values.begin(), values.end(), values.begin(), *op);
    return op != nullptr;
  };
  return (apply(node.As<Ops>()) || ...);
}

// Tensors that are functions of one input. Converters wrap an operator that has no quantized form
// in DEQUANTIZE and QUANTIZE, so some of them may be floats.
class Tables {
 public:
  Tables(const Operand& input, Isa isa) : isa_(isa) {
    ByteTable identity;
    std::iota(identity.begin(), identity.end(), 0);
    bytes_.emplace_back(input.id, identity);
  }

  const ByteTable& last() const { return bytes_.back().second; }

  // Adds the node's output, if it is such a function.
  bool Add(const BoundNode& node) {
    if (node.output_count() != 1 || node.OptionalInput(0) == nullptr) return false;
    if (node.Output().dtype == DataType::kFloat32) return Record(reals_, node, RealsOf(node));
    return Is8Bit(node.Output()) && Record(bytes_, node, BytesOf(node));
  }

 private:
  template <typename Table>
  using Known = std::vector<std::pair<TensorId, Table>>;

  template <typename Table>
  static bool Record(Known<Table>& known, const BoundNode& node,
                     const std::optional<Table>& table) {
    if (table) known.emplace_back(node.Output().id, *table);
    return table.has_value();
  }

  template <typename Table>
  static std::optional<Table> Find(const Known<Table>& known, const Operand& tensor) {
    for (const auto& [id, table] : known) {
      if (id == tensor.id) return table;
    }
    return {};
  }

  std::optional<ByteTable> FindBytes(const Operand& tensor) const {
    if (!IsScalarConstant(tensor) || !Is8Bit(tensor)) return Find(bytes_, tensor);
    ByteTable table;
    table.fill(tensor.Values<uint8_t>()[0]);
    return table;
  }

  std::optional<RealTable> RealsOf(const BoundNode& node) const {
    const Operand& input = node.Input(0);
    if (std::optional<RealTable> values = Find(reals_, input)) {
      const bool applied =
          ApplyAnyOf<Abs, Ceil, Cos, Elu, Erf, Exp, Floor, Gelu, HardSwish, LeakyRelu, Log,
                     Logistic, Neg, Relu, Relu0To1, Relu6, ReluN1To1, Round, Rsqrt, Sign, Sin, Sqrt,
                     Square, Tanh>(node, *values);
      return applied ? values : std::nullopt;
    }
    const bool scales = node.Is<Dequantize>() && SupportsByteConversion(node, isa_);
    const std::optional<ByteTable> bytes =
        scales || node.Is<Cast>() ? FindBytes(input) : std::nullopt;
    if (!bytes) return {};
    RealTable values;
    SimdKernels<PointwiseKernels>(isa_).dequantize(
        bytes->data(), {FormatOf(input).is_signed, scales ? input.zero_point() : 0},
        scales ? input.scale() : 1, values.data(), values.size());
    return values;
  }

  std::optional<ByteTable> BytesOf(const BoundNode& node) const {
    ByteTable table;
    const Operand& output = node.Output();
    if (const std::optional<RealTable> values = Find(reals_, node.Input(0))) {
      if (!node.Is<Quantize>() || !SupportsByteConversion(node, isa_)) return {};
      SimdKernels<PointwiseKernels>(isa_).quantize(
          values->data(), output.scale(), ByteRangeOf(output.zero_point(), RangeOf(output.dtype)),
          table.data(), table.size());
      return table;
    }
    const std::optional<ByteTable> first = FindBytes(node.Input(0));
    if (first && IsByteBinary(node)) {
      const std::optional<ByteTable> second = FindBytes(node.Input(1));
      if (!second) return {};
      BinaryKernelOf(node, isa_)(BinaryConstantsOf(node), first->data(), second->data(),
                                 table.data(), {std::ssize(table)});
      return table;
    }
    const StepMap map = first && node.input_count() == 1 ? QuantizedUnary(node) : StepMap();
    if (!map) return {};
    const ByteTable own = Tabulate(map, node.Input(0).dtype);
    for (size_t i = 0; i < table.size(); ++i) table[i] = own[(*first)[i]];
    return table;
  }

  Isa isa_;
  Known<ByteTable> bytes_;
  Known<RealTable> reals_;
};

// The input that is not a constant scalar, if there is one.
const Operand& VariableInput(const BoundNode& node) {
  return node.Input(node.input_count() == 2 && IsScalarConstant(node.Input(0)) ? 1 : 0);
}

void AddLookUp(const Operand& input, const ByteFunction& function, Planner& planner) {
  PlanBuilder& builder = planner.builder();
  const auto look_up = TableKernelsOf(planner.isa()).look_up;
  const Buffer from = builder.Read(input);
  const Buffer to = builder.Write(function.nodes.back()->Output());
  builder.AllowInPlace(to, from);
  const Tasks tasks(builder, input.elements(), 1);
  builder.AddStep("q8_table", function.nodes, [=, table = function.table](StepContext& context) {
    tasks.Run(context, [&](Interval part, Index) {
      look_up(table.data(), from.data<uint8_t>() + part.begin, to.data<uint8_t>() + part.begin,
              {part.size()});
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
    if (waiting.empty() && Is8Bit(node->Output())) function = {nodes, tables.last()};
    if (!await_readers(node->Output())) break;
  }
  return function;
}

Support SupportsByteFunction(const BoundNode& node, Isa isa) {
  return Is8Bit(node.Output()) && Tables(VariableInput(node), isa).Add(node)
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
