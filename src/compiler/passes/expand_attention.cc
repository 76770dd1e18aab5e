// The attention of LiteRT's generative models, where it is a custom operator and so comes without
// the decomposition that a composite has.

#include "compiler/passes/expansion.h"

namespace circlet {

// Queries [B, T, H, D], keys and values [B, S, G, D], and an additive mask for scores [B, H, T, S].
// The H / G query heads that share a key head are multiplied with it as one matrix.
bool ExpandAttention(Expansion& e) {
  if (e.node().op_name() != "odml.scaled_dot_product_attention") return false;
  const TensorId queries = e.In(0), keys = e.In(1), values = e.In(2);
  const TensorId any = e.Ints({-1});
  const TensorId batch = e.SizeOf(queries, 0), length = e.SizeOf(queries, 1);
  const TensorId heads = e.SizeOf(queries, 2), depth = e.SizeOf(queries, 3);
  const TensorId key_heads = e.SizeOf(keys, 2);
  const auto heads_first = [&](TensorId x) { return e.Transposed(x, {0, 2, 1, 3}); };

  const float given = e.TakeFloat("scale");
  const TensorId scale =
      given > 0 ? e.ScalarLike(queries, given)
                : e.Apply("RSQRT", {e.Apply("CAST", {depth}, {}, e.TypeOf(queries).dtype)});
  const TensorId grouped =
      e.Reshaped(heads_first(e.Apply("MUL", {queries, scale})), {batch, key_heads, any, depth});
  TensorId scores = e.Apply("BATCH_MATMUL", {grouped, heads_first(keys)}, {Option("adj_y", 1)});
  scores = e.Reshaped(scores, {batch, heads, length, any});
  if (const float cap = e.TakeFloat("logit_cap"); cap != 0) {
    const TensorId limit = e.ScalarLike(queries, cap);
    scores = e.Apply("MUL", {e.Apply("TANH", {e.Apply("DIV", {scores, limit})}), limit});
  }
  if (e.node().inputs.size() > 3) scores = e.Apply("ADD", {scores, e.In(3)});
  const TensorId shares =
      e.Reshaped(e.Apply("SOFTMAX", {scores}, {{.name = "beta", .floats = {1}}}),
                 {batch, key_heads, any, e.SizeOf(keys, 1)});
  const TensorId mixed = e.Apply("BATCH_MATMUL", {shares, heads_first(values)});
  e.FinishWith(heads_first(e.Reshaped(mixed, {batch, heads, length, any})));
  return true;
}

}  // namespace circlet
