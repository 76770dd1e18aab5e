// Two patterns of language models that are found backwards from their last node.

#include "compiler/raise/patterns.h"
#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/sequence/attention.h"
#include "ops/tensor/join.h"
#include "ops/tensor/slice.h"
#include "ops/transformer/transformer.h"

namespace circlet {
namespace {

template <typename T>
bool IsPlainFloat(const BoundNode* node) {
  return CanDefer(node) && node->Is<T>() && node->Output().dtype == DataType::kFloat32 &&
         ActivationOf(*node) == Activation::kNone;
}

// The node that makes `tensor`, if it is a T.
template <typename T>
const BoundNode* Maker(const Operand& tensor, const Sequence& sequence) {
  const BoundNode* node = sequence.Producer(tensor);
  return IsPlainFloat<T>(node) ? node : nullptr;
}

// The input of a binary node that is not `known`, or null if neither is.
const Operand* Partner(const BoundNode& node, const Operand& known) {
  if (&node.Input(0) == &known) return &node.Input(1);
  return &node.Input(1) == &known ? &node.Input(0) : nullptr;
}

std::optional<Pattern> PatternOf(const Sequence& sequence,
                                 std::initializer_list<const BoundNode*> parts, const Op& op,
                                 std::vector<TensorId> inputs) {
  NodeSet nodes(sequence);
  for (const BoundNode* part : parts) {
    if (part != nullptr) nodes.Insert(*part);
  }
  if (!nodes.HasOneResult()) return std::nullopt;
  return Pattern{nodes, op, std::move(inputs)};
}

// The slice that makes `tensor`, if it takes the first or the second half of its input's rows.
const BoundNode* HalfSlice(const Operand& tensor, int half, const Sequence& sequence) {
  const BoundNode* node = Maker<Slice>(tensor, sequence);
  if (node == nullptr || !node->Input(1).constant()) return nullptr;
  const Shape& whole = node->Input(0).shape;
  const int last = whole.rank() - 1;
  const bool halves = last >= 0 && whole == tensor.shape.With(last, 2 * tensor.shape.back());
  return halves && node->As<Slice>()->Resolve(*node).begin[last] == half * tensor.shape.back()
             ? node
             : nullptr;
}

// The node that makes `tensor` by changing the sign of its first input.
const BoundNode* Negation(const Operand& tensor, const Sequence& sequence) {
  const BoundNode* product = Maker<Mul>(tensor, sequence);
  return product && ScalarOf(product->Input(1)) == -1.0f ? product : Maker<Neg>(tensor, sequence);
}

// straight = x * cosines, and crossed = concatenate(-second half of x, first half of x) * sines.
std::optional<Pattern> RopeOf(const BoundNode& sum, const BoundNode& straight,
                              const BoundNode& crossed, const Sequence& sequence) {
  const BoundNode* join = Maker<Concatenation>(crossed.Input(0), sequence);
  if (join == nullptr) join = Maker<Concatenation>(crossed.Input(1), sequence);
  if (join == nullptr || join->input_count() != 2) return std::nullopt;
  const BoundNode* negation = Negation(join->Input(0), sequence);
  const BoundNode* second = negation ? HalfSlice(negation->Input(0), 1, sequence) : nullptr;
  const BoundNode* first = HalfSlice(join->Input(1), 0, sequence);
  if (first == nullptr || second == nullptr || &first->Input(0) != &second->Input(0))
    return std::nullopt;
  const Operand& x = first->Input(0);
  const Operand* cosines = Partner(straight, x);
  const Operand* sines = Partner(crossed, join->Output());
  if (cosines == nullptr || x.rank() != 4 || join->Output().shape != x.shape ||
      sum.Output().shape != x.shape || cosines->shape.back() != x.shape.back() ||
      sines->shape != cosines->shape || sines == &join->Output()) {
    return std::nullopt;
  }
  return PatternOf(sequence, {first, second, negation, join, &crossed, &straight, &sum}, Rope{},
                   {x.id, sines->id, cosines->id});
}

// Elsewhere an activation is better fused into the layer before it.
bool IsProjection(const Operand& tensor, const Sequence& sequence) {
  return Maker<FullyConnected>(tensor, sequence) || Maker<BatchMatMul>(tensor, sequence);
}

std::optional<Pattern> GatedProductOf(const BoundNode& product, const Operand& activated,
                                      const Operand& up, const Sequence& sequence) {
  const Operand* gate = nullptr;
  const BoundNode* logistic = nullptr;
  GatedProduct op;
  if (const BoundNode* gelu = Maker<Gelu>(activated, sequence)) {
    gate = &gelu->Input(0);
    op.activation =
        gelu->As<Gelu>()->approximate ? GatedProduct::Gate::kGeluTanh : GatedProduct::Gate::kGelu;
  } else if (const BoundNode* silu = Maker<Mul>(activated, sequence)) {
    for (int i = 0; i < 2 && gate == nullptr; ++i) {
      logistic = Maker<Logistic>(silu->Input(i), sequence);
      if (logistic != nullptr && &logistic->Input(0) == &silu->Input(1 - i))
        gate = &logistic->Input(0);
    }
  }
  if (gate == nullptr || gate->shape != up.shape || !IsProjection(*gate, sequence) ||
      !IsProjection(up, sequence)) {
    return std::nullopt;
  }
  return PatternOf(sequence, {logistic, sequence.Producer(activated), &product}, op,
                   {gate->id, up.id});
}

}  // namespace

std::optional<Pattern> FindRope(const BoundNode& node, const Sequence& sequence) {
  if (!IsPlainFloat<Add>(&node)) return std::nullopt;
  const BoundNode* left = Maker<Mul>(node.Input(0), sequence);
  const BoundNode* right = Maker<Mul>(node.Input(1), sequence);
  if (left == nullptr || right == nullptr) return std::nullopt;
  std::optional<Pattern> pattern = RopeOf(node, *left, *right, sequence);
  return pattern ? pattern : RopeOf(node, *right, *left, sequence);
}

std::optional<Pattern> FindGatedProduct(const BoundNode& node, const Sequence& sequence) {
  if (!IsPlainFloat<Mul>(&node)) return std::nullopt;
  std::optional<Pattern> pattern = GatedProductOf(node, node.Input(0), node.Input(1), sequence);
  return pattern ? pattern : GatedProductOf(node, node.Input(1), node.Input(0), sequence);
}

}  // namespace circlet
