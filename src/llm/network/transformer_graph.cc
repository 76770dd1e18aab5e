#include "llm/network/transformer_graph.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "llm/network/weight_source.h"
#include "ops/math/binary.h"
#include "ops/math/normalization.h"
#include "ops/math/unary.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"
#include "ops/tensor/reshape.h"

namespace circlet::llm {
namespace {

using Rows = WeightSource::Rows;

Rows All(int64_t count) { return {0, count, count}; }

class TransformerBuilder {
 public:
  TransformerBuilder(const Architecture& architecture, const Weights& weights,
                     std::optional<DataType> quantized, Graph& graph)
      : a_(architecture), b_(graph), weights_(b_, weights, quantized) {}

  void Build() {
    AddInputs();
    const int64_t vocabulary = weights_.Dim("token_embd.weight", 0);
    const TensorId embeddings = weights_.Matrix("token_embd.weight", All(vocabulary), a_.hidden);
    TensorId x = b_.Add(Gather{}, {embeddings, Input(kTokens)}, {DataType::kFloat32});
    if (a_.family.scales_embeddings) x = Times(x, std::sqrt(static_cast<double>(a_.hidden)));

    for (int64_t layer = 0; layer < a_.layers; ++layer) x = Layer(x, layer);

    const TensorId output = weights_.Has("output.weight")
                                ? weights_.Matrix("output.weight", All(vocabulary), a_.hidden)
                                : embeddings;
    TensorId logits = b_.Add(FullyConnected{}, {Norm(x, "output_norm"), output});
    if (a_.logit_cap > 0) {
      logits = Times(b_.Add(Tanh{}, {Times(logits, 1 / a_.logit_cap)}), a_.logit_cap);
    }
    b_.Output(logits, "logits");
    for (const TensorId cache : updated_caches_) b_.Output(cache);
    weights_.RequireAllUsed();
  }

 private:
  void AddInputs() {
    b_.Input("tokens", {DataType::kInt32, {1}}, {-1});
    b_.Input("position", {DataType::kInt32, {1}});
    b_.Input("wanted", {DataType::kInt32, {1}}, {-1});
    const int64_t pairs = std::ssize(a_.rope.frequencies);
    for (const char* name : {"cosines", "sines", "window_cosines", "window_sines"}) {
      b_.Input(name, {DataType::kFloat32, {1, pairs}}, {-1, pairs});
    }
    const Shape cache = CachedAttention::CacheShape(a_.context, a_.key_heads, a_.head_size);
    for (int64_t layer = 0; layer < a_.layers; ++layer) {
      b_.Input(Format("cache_{}", layer), {DataType::kFloat16, cache});
    }
  }

  TensorId Layer(TensorId x, int64_t layer) {
    const std::string block = Format("blk.{}.", layer);
    TensorId attended = Attention(Norm(x, block + "attn_norm"), layer, block);
    if (a_.family.normalizes_results) attended = Norm(attended, block + "post_attention_norm");
    x = b_.Add(Add{}, {Wanted(x, layer), attended});

    TensorId fed = FeedForward(Norm(x, block + "ffn_norm"), block);
    if (a_.family.normalizes_results) fed = Norm(fed, block + "post_ffw_norm");
    return b_.Add(Add{}, {x, fed});
  }

  TensorId Attention(TensorId x, int64_t layer, const std::string& block) {
    const int64_t query_size = a_.heads * a_.head_size;
    const int64_t key_size = a_.key_heads * a_.head_size;
    const auto project = [&](TensorId from, const char* name, int64_t first, int64_t size) {
      return weights_.Has(block + "attn_qkv.weight")
                 ? Linear(from, block + "attn_qkv", {first, size, query_size + 2 * key_size})
                 : Linear(from, block + name, All(size));
    };
    TensorId q = project(Wanted(x, layer), "attn_q", 0, query_size);
    TensorId k = project(x, "attn_k", query_size, key_size);
    TensorId v = project(x, "attn_v", query_size + key_size, key_size);
    q = b_.Add(Reshape{{-1, a_.heads, a_.head_size}}, {q});
    k = b_.Add(Reshape{{-1, a_.key_heads, a_.head_size}}, {k});
    v = b_.Add(Reshape{{-1, a_.key_heads, a_.head_size}}, {v});
    if (a_.family.normalizes_heads) {
      q = Norm(q, block + "attn_q_norm");
      k = Norm(k, block + "attn_k_norm");
    }

    const bool own_rope = a_.windowed[layer] && a_.window_rope;
    const TensorId cosines = Input(own_rope ? kWindowCosines : kCosines);
    const TensorId sines = Input(own_rope ? kWindowSines : kSines);
    q = b_.Add(Rotary{a_.interleaved}, {q, Wanted(cosines, layer), Wanted(sines, layer)});
    k = b_.Add(Rotary{a_.interleaved}, {k, cosines, sines});

    const CachedAttention attention{
        .scale = static_cast<float>(a_.score_scale),
        .window = static_cast<int32_t>(a_.windowed[layer] ? a_.window : 0)};
    const std::vector<TensorId> results =
        b_.AddMany(attention, {q, k, v, Input(kPosition), Input(kFirstCache + layer)},
                   {{DataType::kFloat32}, {DataType::kFloat16}});
    updated_caches_.push_back(results[1]);
    return Linear(b_.Add(Reshape{{-1, query_size}}, {results[0]}), block + "attn_output",
                  All(a_.hidden));
  }

  TensorId FeedForward(TensorId x, const std::string& block) {
    const int64_t size = weights_.Dim(block + "ffn_down.weight", 1);
    const bool stacked = !weights_.Has(block + "ffn_gate.weight");
    const TensorId gate = stacked ? Linear(x, block + "ffn_up", {0, size, 2 * size})
                                  : Linear(x, block + "ffn_gate", All(size));
    const TensorId up =
        Linear(x, block + "ffn_up", stacked ? Rows{size, size, 2 * size} : All(size));
    return Linear(b_.Add(GatedProduct{a_.family.gate}, {gate, up}), block + "ffn_down",
                  All(a_.hidden));
  }

  TensorId Linear(TensorId x, const std::string& name, Rows rows) {
    std::vector<TensorId> inputs = {x, weights_.Matrix(name + ".weight", rows, Width(x))};
    if (weights_.Has(name + ".bias")) inputs.push_back(weights_.Vector(name + ".bias", rows));
    return b_.Add(FullyConnected{}, std::move(inputs));
  }

  TensorId Norm(TensorId x, const std::string& name) {
    return b_.Add(RmsNorm{static_cast<float>(a_.epsilon)},
                  {x, weights_.Vector(name + ".weight", All(Width(x)), a_.norm_offset)});
  }

  // In the last layer, only keys and values are needed for the rows that get no logits.
  TensorId Wanted(TensorId rows, int64_t layer) {
    return layer + 1 < a_.layers ? rows : b_.Add(Gather{}, {rows, Input(kWanted)});
  }

  TensorId Times(TensorId x, double factor) {
    return b_.Add(Mul{}, {x, b_.Float(static_cast<float>(factor))});
  }

  TensorId Input(int64_t index) const { return b_.subgraph().inputs[index]; }
  int64_t Width(TensorId x) const { return b_.Dims(x).dims().back(); }

  const Architecture& a_;
  SubgraphBuilder b_;
  WeightSource weights_;
  std::vector<TensorId> updated_caches_;
};

}  // namespace

void BuildTransformer(const Architecture& architecture, const Weights& weights,
                      std::optional<DataType> quantized, Graph& graph) {
  TransformerBuilder(architecture, weights, quantized, graph).Build();
}

}  // namespace circlet::llm
