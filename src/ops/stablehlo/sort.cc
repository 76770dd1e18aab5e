#include "ops/stablehlo/sort.h"

#include <algorithm>
#include <map>
#include <optional>

namespace circlet {
namespace {

// StableHLO's numbers for them.
enum Direction { kEq, kNe, kGe, kGt, kLe, kLt };
constexpr int64_t kTotalOrder = 2;

// Its inputs 2 k and 2 k + 1 are two elements of the sort's input k.
class Comparator {
 public:
  explicit Comparator(const Subgraph& subgraph) : subgraph_(subgraph) {
    for (const Node& node : subgraph.nodes) {
      if (node.outputs.size() == 1) writers_[node.outputs[0]] = &node;
    }
  }

  // With several keys the result is before(a, b) || (equal(a, b) && the rest).
  std::vector<SortKey> Keys() const {
    std::vector<SortKey> keys;
    TensorId result = subgraph_.outputs[0];
    while (const Node* either = WriterOf(result, {"LOGICAL_OR", "STABLEHLO_OR"}, 2)) {
      keys.push_back(KeyOf(either->inputs[0]));
      const Node* both = WriterOf(either->inputs[1], {"LOGICAL_AND", "STABLEHLO_AND"}, 2);
      Recognize(both != nullptr);
      const Comparison tie = ComparisonOf(both->inputs[0]);
      Recognize(tie.direction == kEq && tie.left / 2 == keys.back().input);
      result = both->inputs[1];
    }
    keys.push_back(KeyOf(result));
    return keys;
  }

 private:
  struct Comparison {
    int64_t direction;
    bool total_order;
    int left;  // The comparator's input on its left. The other of the pair is on its right.
  };

  static void Recognize(bool holds) {
    RequireSupported(holds, "a comparator that does more than compare keys is not implemented");
  }

  const Node* WriterOf(TensorId id, std::initializer_list<std::string_view> ops,
                       size_t inputs) const {
    const auto found = writers_.find(id);
    if (found == writers_.end()) return nullptr;
    const Node& node = *found->second;
    const bool matches = !node.custom && node.inputs.size() == inputs &&
                         std::ranges::count(ops, node.op_name()) != 0;
    return matches ? &node : nullptr;
  }

  static int64_t OptionOf(const Node& node, std::string_view name) {
    const Attribute* option =
        node.stored_options ? FindAttribute(*node.stored_options, name) : nullptr;
    return option != nullptr && !option->ints.empty() ? option->ints[0] : 0;
  }

  std::optional<int64_t> DirectionOf(TensorId id) const {
    if (const Node* node = WriterOf(id, {"STABLEHLO_COMPARE"}, 2)) {
      return OptionOf(*node, "comparison_direction");
    }
    constexpr std::string_view kNames[] = {"EQUAL",   "NOT_EQUAL",  "GREATER_EQUAL",
                                           "GREATER", "LESS_EQUAL", "LESS"};
    for (int64_t direction = 0; direction < std::ssize(kNames); ++direction) {
      if (WriterOf(id, {kNames[direction]}, 2) != nullptr) return direction;
    }
    return std::nullopt;
  }

  // JAX first replaces -0 by 0 and each NaN by one NaN: select(x != x, NaN, select(x == 0, 0, x)).
  // The two constants are not looked at, because converters lose them.
  TensorId BeforeCanonicalizing(TensorId id) const {
    const std::initializer_list<std::string_view> kSelects = {"SELECT", "SELECT_V2",
                                                              "STABLEHLO_SELECT"};
    const Node* nans = WriterOf(id, kSelects, 3);
    const Node* zeros = nans != nullptr ? WriterOf(nans->inputs[2], kSelects, 3) : nullptr;
    if (zeros == nullptr) return id;
    const TensorId x = zeros->inputs[2];
    Recognize(DirectionOf(nans->inputs[0]) == kNe && DirectionOf(zeros->inputs[0]) == kEq &&
              writers_.at(nans->inputs[0])->inputs == std::vector{x, x} &&
              writers_.at(zeros->inputs[0])->inputs[0] == x);
    return x;
  }

  Comparison ComparisonOf(TensorId id) const {
    const std::optional<int64_t> direction = DirectionOf(id);
    Recognize(direction.has_value());
    const Node& node = *writers_.at(id);
    const std::vector<TensorId>& inputs = subgraph_.inputs;
    const TensorId a = BeforeCanonicalizing(node.inputs[0]);
    const auto left = static_cast<int>(std::ranges::find(inputs, a) - inputs.begin());
    Recognize(left < std::ssize(inputs) &&
              inputs[left ^ 1] == BeforeCanonicalizing(node.inputs[1]));
    return {direction.value_or(kEq),
            a == node.inputs[0] && OptionOf(node, "compare_type") == kTotalOrder, left};
  }

  SortKey KeyOf(TensorId id) const {
    const Comparison comparison = ComparisonOf(id);
    Recognize(comparison.direction >= kGe && comparison.direction <= kLt);
    return {.input = comparison.left / 2,
            .descending = (comparison.direction <= kGt) == (comparison.left % 2 == 0),
            .total_order = comparison.total_order};
  }

  const Subgraph& subgraph_;
  std::map<TensorId, const Node*> writers_;
};

}  // namespace

void StablehloSort::Fields(FieldList& field) {
  field("dimension", dimension);
  field("comparator_subgraph_index", comparator);
  field.Ignore("is_stable");
}

std::vector<SortKey> StablehloSort::Keys(const BoundNode& node) const {
  const Subgraph& subgraph = node.graph().subgraphs[comparator];
  Require(std::ssize(subgraph.inputs) == 2 * int64_t{node.input_count()} &&
              subgraph.outputs.size() == 1,
          "the comparator, subgraph {}, does not take two values of each input", comparator);
  return Comparator(subgraph).Keys();
}

Shapes StablehloSort::Infer(const BoundNode& node) const {
  node.RequireCounts(1, BoundNode::kUnlimited, node.input_count());
  const Shape& shape = node.Input(0).shape;
  shape.Axis(dimension);
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand& input = node.Input(i, kPlainTypes);
    Require(input.shape == shape, "input {} is {}, but input 0 is {}", i, input, node.Input(0));
    const Operand& output = node.Output(i, input.dtype);
    RequireSupported(SameQuantization(input, output), "output {} is quantized unlike its input", i);
  }
  for (const SortKey& key : Keys(node)) node.Input(key.input, kKeyTypes);
  return std::vector<Shape>(node.input_count(), shape);
}

}  // namespace circlet
