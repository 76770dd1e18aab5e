// Finds BATCH_MATMUL, scalings, a mask, SOFTMAX and BATCH_MATMUL, with reshapes between them that
// keep the rows, and takes in the transposes before and after.

#include <array>
#include <utility>

#include "compiler/raise/patterns.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/rearrange.h"
#include "ops/transformer/raised.h"

namespace circlet {
namespace {

// Each head has entries in a few tables.
constexpr int64_t kMaxHeads = 1 << 16;

using Strides = std::array<int64_t, kMaxRank>;

struct HeadMatrices : MaskedAttention::Matrices {
  TensorId tensor = kAbsent;
};

// Where element `index` of a dense tensor of `shape` lies, if its axes are `strides` apart.
int64_t Locate(const Shape& shape, const Strides& strides, int64_t index) {
  int64_t place = 0;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    place += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return place;
}

// The matrices in the last two axes of `shape`.
HeadMatrices MatricesOf(const Operand& tensor, const Shape& shape, const Strides& strides) {
  const int rank = shape.rank();
  HeadMatrices matrices = {{{}, strides[rank - 2], strides[rank - 1]}, tensor.id};
  for (int64_t i = 0; i < shape.elements(); i += shape[rank - 2] * shape[rank - 1]) {
    matrices.starts.push_back(Locate(shape, strides, i));
  }
  return matrices;
}

HeadMatrices DenseMatrices(const Operand& tensor) {
  return MatricesOf(tensor, tensor.shape, tensor.shape.Strides());
}

bool SameMatrices(const Shape& a, const Shape& b) {
  return a.rank() >= 2 && b.rank() >= 2 && a.back() == b.back() &&
         a[a.rank() - 2] == b[b.rank() - 2];
}

class AttentionFinder {
 public:
  explicit AttentionFinder(const Sequence& sequence) : sequence_(sequence), set_(sequence) {}

  std::optional<Pattern> Find(const BoundNode& first) {
    if (!IsProduct(&first)) return std::nullopt;
    const MatrixSizes sizes = first.As<BatchMatMul>()->Sizes(first);
    attention_ = {.queries = sizes.rows, .keys = sizes.columns, .depth = sizes.depth};
    if (first.Output().elements() == 0) return std::nullopt;
    heads_ = first.Output().elements() / (sizes.rows * sizes.columns);
    if (heads_ > kMaxHeads) return std::nullopt;
    set_.Insert(first);
    const BoundNode* second = FollowScores(first.Output());
    if (second == nullptr) return {};
    attention_.value_depth = second->Output().shape.back();
    const HeadMatrices query = Source(first, 0, false);
    const HeadMatrices key = Source(first, 1, !first.As<BatchMatMul>()->adj_y);
    const HeadMatrices value = Source(*second, 1, second->As<BatchMatMul>()->adj_y);
    attention_.query = query;
    attention_.key = key;
    attention_.value = value;
    attention_.mask = mask_;
    attention_.output = Target(second->Output());
    return Pattern{set_, attention_, {query.tensor, key.tensor, value.tensor, mask_.tensor}};
  }

 private:
  bool IsProduct(const BoundNode* node) const {
    return CanDefer(node) && node->Is<BatchMatMul>() && !node->As<BatchMatMul>()->adj_x &&
           node->Input(0).dtype == DataType::kFloat32 && node->Input(1).dtype == DataType::kFloat32;
  }

  const BoundNode* Next(const Operand& tensor) const {
    const BoundNode* next = sequence_.SoleConsumer(tensor);
    return CanDefer(next) ? next : nullptr;
  }

  // The node that makes `tensor` for one reader alone.
  const BoundNode* Previous(const Operand& tensor) const {
    const BoundNode* previous = sequence_.Producer(tensor);
    return CanDefer(previous) && sequence_.SoleConsumer(tensor) ? previous : nullptr;
  }

  // Returns the second product, or null.
  const BoundNode* FollowScores(const Operand& raw) {
    bool normalized = false;
    for (const Operand* scores = &raw; const BoundNode* node = Next(*scores);
         scores = &node->Output()) {
      set_.Insert(*node);
      if (normalized && IsProduct(node)) {
        const Shape& result = node->Output().shape;
        const bool fits = &node->Input(0) == scores && SameMatrices(scores->shape, raw.shape) &&
                          result.elements() / result.back() == heads_ * attention_.queries;
        return fits ? node : nullptr;
      }
      if (node->Output().elements() != raw.elements()) return nullptr;
      if (IsReshape(*node)) continue;
      if (normalized || scores->shape.back() != attention_.keys) return nullptr;
      if (const auto* softmax = node->As<Softmax>()) {
        if (mask_.tensor != kAbsent && softmax->beta != 1) return nullptr;
        attention_.scale *= softmax->beta;
        normalized = true;
      } else if (!TakeScaleOrMask(*node, *scores, raw.shape)) {
        return nullptr;
      }
    }
    return nullptr;
  }

  bool TakeScaleOrMask(const BoundNode& node, const Operand& scores, const Shape& matrices) {
    const bool divides = node.Is<Div>() && &node.Input(0) == &scores;
    if (!(divides || node.Is<Mul>() || node.Is<Add>()) || ActivationOf(node) != Activation::kNone ||
        mask_.tensor != kAbsent) {
      return false;
    }
    const Operand& other = node.Input(&node.Input(0) == &scores ? 1 : 0);
    if (!node.Is<Add>()) {
      const std::optional<float> factor = ScalarOf(other);
      if (factor) attention_.scale *= divides ? 1 / *factor : *factor;
      return factor.has_value();
    }
    const Shape& shape = node.Output().shape;
    if (!SameMatrices(shape, matrices) || other.shape.back() != attention_.keys) return false;
    const Shape own = other.shape.PaddedTo(shape.rank());
    Strides strides = own.Strides();
    for (int axis = 0; axis < own.rank(); ++axis) {
      if (own[axis] == 1) strides[axis] = 0;
    }
    mask_ = MatricesOf(other, shape, strides);
    return true;
  }

  // An operand of a product, with a matrix for each head.
  HeadMatrices Source(const BoundNode& product, int input, bool swapped) {
    const Operand& operand = product.Input(input);
    HeadMatrices own = DenseMatrices(operand);
    const BoundNode* reshape = Previous(operand);
    if (reshape != nullptr && !IsReshape(*reshape)) reshape = nullptr;
    const Operand& moved = reshape != nullptr ? reshape->Input(0) : operand;
    const BoundNode* transpose = Previous(moved);
    if (transpose && transpose->Is<Transpose>() && SameMatrices(moved.shape, operand.shape)) {
      const Strides dense = transpose->Input(0).shape.Strides();
      const std::vector<int> permutation = transpose->As<Transpose>()->Permutation(*transpose);
      Strides strides{};
      for (int axis = 0; axis < moved.rank(); ++axis) strides[axis] = dense[permutation[axis]];
      const HeadMatrices through = MatricesOf(transpose->Input(0), moved.shape, strides);
      if (through.col_stride == 1 || (input == 1 && through.row_stride == 1)) {
        own = through;
        set_.Insert(*transpose);
        if (reshape != nullptr) set_.Insert(*reshape);
      }
    }
    HeadMatrices matrices = {{{}, own.row_stride, own.col_stride}, own.tensor};
    for (int64_t head = 0; head < heads_; ++head) {
      matrices.starts.push_back(
          own.starts[BroadcastMatrixIndex(operand.shape, product.Output().shape, head)]);
    }
    if (swapped) std::swap(matrices.row_stride, matrices.col_stride);
    return matrices;
  }

  HeadMatrices Target(const Operand& result) {
    const BoundNode* reshape = Next(result);
    if (reshape != nullptr && !IsReshape(*reshape)) reshape = nullptr;
    const Operand& moved = reshape != nullptr ? reshape->Output() : result;
    const BoundNode* transpose = Next(moved);
    if (!transpose || !transpose->Is<Transpose>() || !SameMatrices(moved.shape, result.shape)) {
      return DenseMatrices(result);
    }
    const Strides dense = transpose->Output().shape.Strides();
    const std::vector<int> permutation = transpose->As<Transpose>()->Permutation(*transpose);
    Strides strides{};
    for (int axis = 0; axis < moved.rank(); ++axis) strides[permutation[axis]] = dense[axis];
    if (strides[moved.rank() - 1] != 1) return DenseMatrices(result);
    set_.Insert(*transpose);
    if (reshape != nullptr) set_.Insert(*reshape);
    return MatricesOf(transpose->Output(), moved.shape, strides);
  }

  const Sequence& sequence_;
  NodeSet set_;
  MaskedAttention attention_;
  HeadMatrices mask_;
  int64_t heads_ = 0;
};

}  // namespace

std::optional<Pattern> FindAttention(const BoundNode& node, const Sequence& sequence) {
  return node.Is<BatchMatMul>() ? AttentionFinder(sequence).Find(node) : std::nullopt;
}

}  // namespace circlet
