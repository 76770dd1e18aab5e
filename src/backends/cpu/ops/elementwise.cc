// Gathers element-wise nodes of one shape into a MapProgram.

#include <algorithm>

#include "backend_api/node_set.h"
#include "backends/cpu/machine/dispatch.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/map_functions.h"
#include "ops/math/binary.h"
#include "ops/math/comparison.h"
#include "ops/math/conversion.h"
#include "ops/math/unary.h"

namespace circlet::cpu::general {
namespace {

// A node adds at most four values: two inputs, its result and that clamped.
constexpr size_t kMaxNodes = MapProgram::kMaxValues / 4;

// `nodes` are in order, and all but the last are needed only among them.
void PlanNodes(NodeList nodes, Planner& planner) {
  MapProgram program;
  std::vector<MapProgram::Value> results;
  for (const BoundNode* node : nodes) {
    MapFunction function = MapFunctionOf(*node, planner.isa());
    if (function.bind != nullptr) function.constants = function.bind(*node, planner.builder());
    std::array<MapProgram::Value, 3> arguments{};
    for (int i = 0; i < function.arity; ++i) {
      const Operand& input = node->Input(i);
      const auto inner = std::find(nodes.begin(), nodes.end(), planner.sequence().Producer(input));
      const Shape shape =
          i == 0 && node->Is<Select>() ? Select::ConditionShape(*node) : input.shape;
      arguments[i] =
          inner != nodes.end() ? results[inner - nodes.begin()] : program.Read(input, shape);
    }
    const DataType type = node->Output().dtype;
    results.push_back(program.Apply(function, arguments, type));
    const Activation activation = ActivationOf(*node);
    if (type == DataType::kFloat32 && activation != Activation::kNone) {
      results.back() = program.Apply(ClampFunction(FloatRange(activation), planner.isa()),
                                     {results.back()}, type);
    }
  }
  program.Plan("elementwise", nodes, nodes.back()->Output(), planner.isa(), planner.builder());
}

void BuildElementwise(const BoundNode& node, Planner& planner) {
  const BoundNode* const nodes[] = {&node};
  PlanNodes(nodes, planner);
}

Support SupportsElementwise(const BoundNode& node, Isa isa) {
  return MapFunctionOf(node, isa).kernel != nullptr
             ? Support::Yes()
             : Support::No("no kernel takes these types and values");
}

Support SupportsAddN(const BoundNode& node, Isa) {
  return node.input_count() > 1 && node.input_count() <= MapProgram::kMaxValues / 2
             ? Support::Yes()
             : Support::No("it has one input, or very many");
}

void BuildAddN(const BoundNode& node, Planner& planner) {
  MapProgram program;
  const auto read = [&](int i) { return program.Read(node.Input(i), node.Input(i).shape); };
  const MapFunction add = {SimdKernels<MapKernels>(planner.isa()).add, 2};
  MapProgram::Value sum = read(0);
  for (int i = 1; i < node.input_count(); ++i) {
    sum = program.Apply(add, {sum, read(i)}, DataType::kFloat32);
  }
  const BoundNode* const nodes[] = {&node};
  program.Plan("elementwise", nodes, node.Output(), planner.isa(), planner.builder());
}

bool CanJoin(const BoundNode* node, const BoundNode& member, const Planner& planner) {
  return CanDefer(node) && !planner.Claimed(*node) &&
         MapFunctionOf(*node, planner.isa()).kernel != nullptr &&
         node->Output().shape.PaddedTo(kMaxRank) == member.Output().shape.PaddedTo(kMaxRank);
}

// The earliest node outside `set` that reads one of its results.
const BoundNode* NextReader(const NodeSet& set, const Sequence& sequence) {
  const BoundNode* next = nullptr;
  for (const BoundNode* node : set.nodes()) {
    for (const BoundNode* reader : sequence.Consumers(node->Output())) {
      if (!set.Contains(reader) && (next == nullptr || reader < next)) next = reader;
    }
  }
  return next;
}

// A node outside `set` that works for it alone.
const BoundNode* NextSupplier(const NodeSet& set, const Planner& planner) {
  for (const BoundNode* node : set.nodes()) {
    for (int i = 0; i < node->input_count(); ++i) {
      const BoundNode* producer = planner.sequence().Producer(node->Input(i));
      if (!set.Contains(producer) && CanJoin(producer, *node, planner) &&
          set.Encloses(node->Input(i))) {
        return producer;
      }
    }
  }
  return nullptr;
}

std::optional<Group> MatchElementwise(const BoundNode& first, const Planner& planner) {
  if (!CanJoin(&first, first, planner)) return std::nullopt;
  NodeSet trial(planner.sequence());
  NodeSet best = trial;
  for (const BoundNode* next = &first; CanJoin(next, first, planner) && trial.size() < kMaxNodes;
       next = NextReader(trial, planner.sequence())) {
    trial.Insert(*next);
    if (trial.HasOneResult()) best = trial;
  }
  while (const BoundNode* supplier =
             best.size() < kMaxNodes ? NextSupplier(best, planner) : nullptr) {
    best.Insert(*supplier);
  }
  if (best.size() == 1) return std::nullopt;
  return Group{best.nodes(),
               [nodes = best.nodes()](Planner& planner) { PlanNodes(nodes, planner); }};
}

template <typename... Ops>
void AddAll(KernelRegistry& registry, TypeSet types) {
  (registry.Add<Ops, BuildElementwise>(types, SupportsElementwise), ...);
}

}  // namespace

void RegisterElementwise(KernelRegistry& registry) {
  using enum DataType;
  AddAll<Abs, Ceil, Cos, Elu, Erf, Exp, Floor, Gelu, HardSwish, LeakyRelu, Log, Logistic, Neg, Relu,
         Relu0To1, Relu6, ReluN1To1, Round, Rsqrt, Sign, Sin, Sqrt, Square, Tanh>(
      registry, {kFloat32, kInt16});
  AddAll<Pow>(registry, kFloat32);
  AddAll<ComplexAbs>(registry, kComplex64);
  registry.Add<AddN, BuildAddN>(kFloat32, SupportsAddN);
  AddAll<Prelu, SquaredDifference, Quantize>(registry, {kFloat32, kQuantizedTypes});
  AddAll<Dequantize>(registry, kInt16);
  AddAll<Add, Sub, Mul>(registry, {kFloat32, kIndexTypes, kInt16});
  AddAll<Div, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual>(registry,
                                                                       {kFloat32, kIndexTypes});
  AddAll<Maximum, Minimum>(registry, {kFloat32, kIndexTypes, kQuantizedTypes});
  AddAll<FloorDiv, FloorMod>(registry, kIndexTypes);
  AddAll<LogicalAnd, LogicalOr, LogicalNot>(registry, kBool);
  AddAll<Cast>(registry, {kFloat32, kIndexTypes, k8BitTypes, kBool});
  AddAll<Select, SelectV2>(registry, {kFloat32, kFloat16, kIntegerTypes, kBool});
  registry.AddMatcher<MatchElementwise, Add, Sub, Mul, Div>();
}

}  // namespace circlet::cpu::general
