#include <algorithm>

#include "backends/ref/sequence/kernels.h"
#include "backends/ref/sequence/vectors.h"
#include "ops/nn/matmul.h"

namespace circlet::ref {
namespace {

// `x` may be `y`.
void Rotate(Rope::Mode mode, int64_t size, const float* x, const float* sines, const float* cosines,
            float* y) {
  for (int64_t pair = 0; pair < size / 2; ++pair) {
    const int64_t i = mode == Rope::Mode::kGptNeox ? pair : 2 * pair;
    const int64_t j = mode == Rope::Mode::kGptNeox ? pair + size / 2 : i + 1;
    const float first = x[i];
    const float second = x[j];
    y[i] = first * cosines[i] - second * sines[i];
    y[j] = first * sines[j] + second * cosines[j];
  }
}

// Each row along the last axis as a matrix of its own, to be broadcast as matrices are.
Shape AsMatrices(const Operand& rows) { return rows.shape.Inserting(rows.rank(), 1); }

void Softmax(std::span<float> values) {
  const float largest = *std::max_element(values.begin(), values.end());
  float sum = 0;
  for (float& value : values) {
    value = std::exp(value - largest);
    sum += value;
  }
  for (float& value : values) value /= sum;
}

class AttentionStep {
 public:
  AttentionStep(const BoundNode& node, PlanBuilder& builder)
      : length_(node.Input(Attention::kKeyCache).shape[1]),
        depth_(node.Input(Attention::kKeyCache).shape[3]),
        width_(node.Output().elements()),
        position_type_(node.Input(Attention::kPosition).dtype),
        input_(builder.Read(node.Input(Attention::kInput))),
        query_weights_(&node.Input(Attention::kQueryWeights), false, builder),
        key_weights_(&node.Input(Attention::kKeyWeights), false, builder),
        value_weights_(&node.Input(Attention::kValueWeights), false, builder),
        output_weights_(&node.Input(Attention::kOutputWeights), false, builder),
        cosines_(builder.Read(node.Input(Attention::kCosines))),
        sines_(builder.Read(node.Input(Attention::kSines))),
        mask_(builder.Read(node.Input(Attention::kMask))),
        keys_(builder.Update(node.Input(Attention::kKeyCache))),
        values_(builder.Update(node.Input(Attention::kValueCache))),
        position_(builder.Read(node.Input(Attention::kPosition))),
        output_(builder.Write(node.Output())),
        heads_(builder.Scratch(width_ * sizeof(float))),
        scores_(builder.Scratch(length_ * sizeof(float))) {}

  void operator()(StepContext&) const {
    const int64_t position = IntegerAt(position_.data(), position_type_, 0);
    RequireValue(position >= 0 && position < length_,
                 "position {} is outside the cache of {} steps", position, length_);
    auto* heads = heads_.data<float>();
    float* key = keys_.data<float>() + position * width_;
    Project(query_weights_, input_.data<float>(), heads);
    Project(key_weights_, input_.data<float>(), key);
    Project(value_weights_, input_.data<float>(), values_.data<float>() + position * width_);
    for (int64_t first = 0; first < width_; first += depth_) {
      for (float* head : {heads + first, key + first}) {
        Rotate(Rope::Mode::kGptNeox, depth_, head, sines_.data<float>(), cosines_.data<float>(),
               head);
      }
      Attend(first, heads + first);
    }
    Project(output_weights_, heads, output_.data<float>());
  }

 private:
  void Project(const FloatMatrix& weights, const float* x, float* y) const {
    std::fill_n(y, width_, 0.0f);
    weights.MultiplyAdd(x, y);
  }

  // Replaces a head's query by its result. The head starts at `first` in a row of the caches.
  void Attend(int64_t first, float* head) const {
    const std::span scores(scores_.data<float>(), length_);
    const float scale = 1 / std::sqrt(static_cast<float>(depth_));
    for (int64_t step = 0; step < length_; ++step) {
      const float* key = keys_.data<float>() + step * width_ + first;
      scores[step] = Dot<float>(key, head, depth_) * scale + mask_.data<float>()[step];
    }
    Softmax(scores);
    std::fill_n(head, depth_, 0.0f);
    for (int64_t step = 0; step < length_; ++step) {
      const float* value = values_.data<float>() + step * width_ + first;
      for (int64_t i = 0; i < depth_; ++i) head[i] += scores[step] * value[i];
    }
  }

  int64_t length_;
  int64_t depth_;
  int64_t width_;
  DataType position_type_;
  Buffer input_;
  FloatMatrix query_weights_;
  FloatMatrix key_weights_;
  FloatMatrix value_weights_;
  FloatMatrix output_weights_;
  Buffer cosines_;
  Buffer sines_;
  Buffer mask_;
  Buffer keys_;
  Buffer values_;
  Buffer position_;
  Buffer output_;
  Buffer heads_;
  Buffer scores_;
};

}  // namespace

void BuildRope(const Rope& op, const BoundNode& node, PlanBuilder& builder) {
  const int64_t size = node.Input(0).shape.back();
  const Shape shape = AsMatrices(node.Input(0));
  const Shape sines_shape = AsMatrices(node.Input(1));
  const Shape cosines_shape = AsMatrices(node.Input(2));
  const Buffer input = builder.Read(node.Input(0));
  const Buffer sines = builder.Read(node.Input(1));
  const Buffer cosines = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    for (int64_t row = 0; row < shape.elements() / size; ++row) {
      Rotate(op.mode, size, input.data<float>() + row * size,
             sines.data<float>() + BroadcastMatrixIndex(sines_shape, shape, row) * size,
             cosines.data<float>() + BroadcastMatrixIndex(cosines_shape, shape, row) * size,
             output.data<float>() + row * size);
    }
  });
}

void BuildAttention(const BoundNode& node, PlanBuilder& builder) {
  builder.AddStep(node, AttentionStep(node, builder));
}

}  // namespace circlet::ref
