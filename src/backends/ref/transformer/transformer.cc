#include "ops/transformer/transformer.h"

#include <algorithm>
#include <cmath>

#include "backends/ref/registry.h"
#include "base/half.h"
#include "ops/math/unary.h"

namespace circlet::ref {
namespace {

void BuildRotary(const Rotary& op, const BoundNode& node, PlanBuilder& builder) {
  const Shape shape = node.Input(0).shape;
  const int64_t depth = shape.back(), heads = shape[shape.rank() - 2];
  const int64_t tokens = node.Input(1).shape[0], pairs = node.Input(1).shape[1];
  const Buffer input = builder.Read(node.Input(0));
  const Buffer cosines = builder.Read(node.Input(1));
  const Buffer sines = builder.Read(node.Input(2));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    std::copy_n(input.data<float>(), shape.elements(), output.data<float>());
    for (int64_t first = 0; first < shape.elements(); first += depth) {
      float* head = output.data<float>() + first;
      for (int64_t pair = 0; pair < pairs; ++pair) {
        const int64_t angle = first / depth / heads % tokens * pairs + pair;
        const float cosine = cosines.data<float>()[angle], sine = sines.data<float>()[angle];
        const int64_t i = op.interleaved ? 2 * pair : pair;
        const int64_t j = op.interleaved ? i + 1 : i + pairs;
        const float x = head[i], y = head[j];
        head[i] = x * cosine - y * sine;
        head[j] = x * sine + y * cosine;
      }
    }
  });
}

float Activate(GatedProduct::Gate gate, float x) {
  if (gate == GatedProduct::Gate::kSilu) return x / (1 + std::exp(-x));
  return Gelu{.approximate = gate == GatedProduct::Gate::kGeluTanh}(x);
}

void BuildGatedProduct(const GatedProduct& op, const BoundNode& node, PlanBuilder& builder) {
  const int64_t count = node.Output().elements();
  const Buffer gate = builder.Read(node.Input(0));
  const Buffer up = builder.Read(node.Input(1));
  const Buffer output = builder.Write(node.Output());
  builder.AddStep(node, [=](StepContext&) {
    for (int64_t i = 0; i < count; ++i) {
      output.data<float>()[i] =
          Activate(op.activation, gate.data<float>()[i]) * up.data<float>()[i];
    }
  });
}

// One key head's part of CachedAttention's cache.
struct CacheHead {
  static constexpr int64_t kPage = CachedAttention::kPage;
  uint16_t* data;
  int64_t page_stride;
  int64_t depth;

  uint16_t& Key(int64_t at, int64_t i) const {
    return data[at / kPage * page_stride + i * kPage + at % kPage];
  }
  uint16_t& Value(int64_t at, int64_t i) const {
    return data[at / kPage * page_stride + (kPage + at % kPage) * depth + i];
  }
};

// `scores` has room for every position.
void Attend(const CachedAttention& op, const CacheHead& cache, const float* query, int64_t position,
            float* scores, float* result) {
  const int64_t first = op.window == 0 ? 0 : std::max<int64_t>(0, position + 1 - op.window);
  float largest = -INFINITY, total = 0;
  for (int64_t at = first; at <= position; ++at) {
    float score = 0;
    for (int64_t i = 0; i < cache.depth; ++i) score += query[i] * HalfToFloat(cache.Key(at, i));
    score *= op.scale;
    scores[at] = op.logit_cap == 0 ? score : op.logit_cap * std::tanh(score / op.logit_cap);
    largest = std::max(largest, scores[at]);
  }
  std::fill_n(result, cache.depth, 0.0f);
  for (int64_t at = first; at <= position; ++at) {
    const float weight = std::exp(scores[at] - largest);
    total += weight;
    for (int64_t i = 0; i < cache.depth; ++i) result[i] += weight * HalfToFloat(cache.Value(at, i));
  }
  for (int64_t i = 0; i < cache.depth; ++i) result[i] /= total;
}

void BuildCachedAttention(const CachedAttention& op, const BoundNode& node, PlanBuilder& builder) {
  using Op = CachedAttention;
  const Shape shape = node.Input(Op::kQueries).shape;
  const int64_t tokens = shape[0], heads = shape[1], depth = shape[2];
  const int64_t count = node.Input(Op::kKeys).shape[0], key_heads = node.Input(Op::kKeys).shape[1];
  const int64_t pages = node.Input(Op::kCache).shape[0];
  const Buffer queries = builder.Read(node.Input(Op::kQueries));
  const Buffer keys = builder.Read(node.Input(Op::kKeys));
  const Buffer values = builder.Read(node.Input(Op::kValues));
  const Buffer start = builder.Read(node.Input(Op::kPosition));
  const Buffer old_cache = builder.Read(node.Input(Op::kCache));
  const Buffer output = builder.Write(node.Output(0));
  const Buffer cache = builder.Write(node.Output(1));
  const Buffer scores = builder.Scratch(pages * Op::kPage * sizeof(float));
  builder.AllowInPlace(cache, old_cache);
  builder.AddStep(node, [=](StepContext& context) {
    const int64_t position = *start.data<int32_t>();
    Op::RequireRoom(position, count, pages);
    if (cache.data() != old_cache.data())
      std::copy_n(old_cache.data(), cache.bytes(), cache.data());
    const auto head_of = [&](int64_t key_head) {
      const int64_t size = 2 * Op::kPage * depth;
      return CacheHead{cache.data<uint16_t>() + key_head * size, key_heads * size, depth};
    };
    for (int64_t row = 0; row < count * key_heads; ++row) {
      const CacheHead head = head_of(row % key_heads);
      for (int64_t i = 0; i < depth; ++i) {
        head.Key(position + row / key_heads, i) = FloatToHalf(keys.data<float>()[row * depth + i]);
        head.Value(position + row / key_heads, i) =
            FloatToHalf(values.data<float>()[row * depth + i]);
      }
    }
    for (int64_t row = 0; row < tokens * heads; ++row) {
      context.CheckInterrupt();
      Attend(op, head_of(row % heads / (heads / key_heads)), queries.data<float>() + row * depth,
             position + count - tokens + row / heads, scores.data<float>(),
             output.data<float>() + row * depth);
    }
  });
}

}  // namespace

void RegisterTransformerKernels(KernelRegistry& registry) {
  registry.Add<Rotary, BuildRotary>(DataType::kFloat32);
  registry.Add<GatedProduct, BuildGatedProduct>(DataType::kFloat32);
  registry.Add<CachedAttention, BuildCachedAttention>(DataType::kFloat32);
}

}  // namespace circlet::ref
