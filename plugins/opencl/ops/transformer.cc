// Rotary positions, and attention.

#include <algorithm>

#include "ops/indexing.h"
#include "ops/operators.h"
#include "sources.h"

namespace circlet::opencl {
namespace {

enum AttentionInput { kQueries, kKeys, kValues, kPosition, kCache };
constexpr int64_t kPage = 64;

// Work items that answer one head of one query, and so the longest head.
int64_t GroupFor(const Device& device) {
  return static_cast<int64_t>(std::min<size_t>(256, std::bit_floor(device.largest_group())));
}

void DefineRotation(const Node& rotary, Kernel& kernel) {
  kernel.Include(source::rotation);
  kernel.Define("PAIRS", LastAxis(*rotary.inputs[1]));
  kernel.Define("INTERLEAVED", plugin::Int(rotary, "interleaved"));
}

void BindRotated(const Node& rotary, const std::string& name, Kernel& kernel, Builder& builder) {
  builder.Input(kernel, name, *rotary.inputs[0]);
  builder.Input(kernel, name + "_cosines", *rotary.inputs[1]);
  builder.Input(kernel, name + "_sines", *rotary.inputs[2]);
}

void PlanRope(const Node& node, Builder& builder) {
  const Tensor& input = *node.inputs[0];
  Kernel kernel(node.op, source::rotary, FewValues(input.elements));
  kernel.Include(source::rotation);
  kernel.Define("ROPE", 1);
  kernel.Define("DEPTH", LastAxis(input));
  kernel.Define("PAIRS", LastAxis(input) / 2);
  kernel.Define("INTERLEAVED", plugin::Int(node, "mode"));
  kernel.Define(
      "SINE(i)",
      Offset(kernel, "i", BroadcastAxes(plugin::Shape(*node.inputs[1]), plugin::Shape(input))));
  kernel.Define(
      "COSINE(i)",
      Offset(kernel, "i", BroadcastAxes(plugin::Shape(*node.inputs[2]), plugin::Shape(input))));
  builder.Input(kernel, "input", input);
  builder.Input(kernel, "sines", *node.inputs[1]);
  builder.Input(kernel, "cosines", *node.inputs[2]);
  builder.Finish(kernel, 1);
  builder.Add(kernel, input.elements);
}

// For one token, starting a kernel takes longer than running it, so attention turns its own query
// and key.
bool RotatesItsInputs(const Node& attention) {
  if (!plugin::Is(attention, "circlet.cached_attention") || attention.inputs[kKeys]->shape[0] != 1)
    return false;
  const auto is_rotated = [&](const Tensor* tensor) {
    return tensor->producer && plugin::Is(*tensor->producer, "circlet.rotary") &&
           plugin::SoleConsumer(*tensor);
  };
  if (!is_rotated(attention.inputs[kQueries]) || !is_rotated(attention.inputs[kKeys])) return false;
  const Node& query = *attention.inputs[kQueries]->producer;
  const Node& key = *attention.inputs[kKeys]->producer;
  return LastAxis(*query.inputs[1]) == LastAxis(*key.inputs[1]) &&
         plugin::Int(query, "interleaved") == plugin::Int(key, "interleaved");
}

Kernel AttentionKernel(const Node& node, bool stores, bool attends, Builder& builder) {
  const Tensor& queries = *node.inputs[kQueries];
  const Tensor& keys = *node.inputs[kKeys];
  const Tensor& cache = *node.inputs[kCache];
  Kernel kernel(attends ? node.op : "store in the cache", source::attention);
  kernel.Define("STORES", stores);
  kernel.Define("ATTENDS", attends);
  kernel.Define("ROTATES", RotatesItsInputs(node));
  kernel.Define("GROUP", GroupFor(*builder.settings().device));
  kernel.DefineArgument("TOKENS", queries.shape[0]);
  kernel.Define("HEADS", queries.shape[1]);
  kernel.Define("DEPTH", queries.shape[2]);
  kernel.DefineArgument("NEW", keys.shape[0]);
  kernel.Define("KEY_HEADS", keys.shape[1]);
  kernel.Define("PAGE", kPage);
  kernel.Define("CAPACITY", cache.shape[0] * kPage);
  kernel.Define("SCALE", plugin::Float(node, "scale"));
  kernel.Define("WINDOW", plugin::Int(node, "window"));
  kernel.Define("LOGIT_CAP", plugin::Float(node, "logit_cap"));
  if (stores) {
    builder.Update(kernel, "cache", cache, *node.outputs[1]);
  } else {
    builder.Input(kernel, "cache", *node.outputs[1]);
  }
  const auto bind = [&](const std::string& name, const Tensor& tensor) {
    const Node* rotary = builder.Deferred(tensor);
    rotary ? BindRotated(*rotary, name, kernel, builder) : builder.Input(kernel, name, tensor);
  };
  if (RotatesItsInputs(node)) DefineRotation(*keys.producer, kernel);
  if (stores) bind("keys", keys);
  if (stores) builder.Input(kernel, "values", *node.inputs[kValues]);
  if (attends) bind("queries", queries);
  if (attends) builder.Output(kernel, "output", *node.outputs[0]);
  builder.Input(kernel, "position", *node.inputs[kPosition]);
  builder.AllowFault(kernel, "the positions do not fit the attention's cache");
  return kernel;
}

}  // namespace

void PlanRotary(const Node& node, Builder& builder) {
  if (plugin::Is(node, "ROPE")) return PlanRope(node, builder);
  const Tensor& output = *node.outputs[0];
  const Node* reader = plugin::SoleConsumer(output);
  if (reader && RotatesItsInputs(*reader) && reader->inputs[kValues] != &output)
    return builder.Defer();
  Kernel kernel(node.op, source::rotary);
  DefineRotation(node, kernel);
  kernel.Define("DEPTH", LastAxis(output));
  kernel.Define("HEADS", output.shape[output.rank - 2]);
  kernel.DefineArgument("TOKENS", node.inputs[1]->shape[0]);
  BindRotated(node, "input", kernel, builder);
  builder.Finish(kernel, 1);
  builder.Add(kernel, output.elements);
}

void CheckAttention(const Node& node, const Device& device) {
  const int64_t depth = LastAxis(*node.inputs[kQueries]);
  Require(depth % 4 == 0 && depth <= GroupFor(device) && GroupFor(device) >= 16,
          Cat("a head's size is not a multiple of 4 up to ", GroupFor(device)));
}

void PlanAttention(const Node& node, Builder& builder) {
  const auto group = static_cast<size_t>(GroupFor(*builder.settings().device));
  const Tensor& keys = *node.inputs[kKeys];
  const bool at_once = keys.shape[0] == 1;
  if (!at_once) {
    builder.Add(AttentionKernel(node, true, false, builder),
                {static_cast<size_t>(keys.elements), 1, 1}, {group, 1, 1});
  }
  builder.Add(AttentionKernel(node, at_once, true, builder),
              {static_cast<size_t>(Product(*node.inputs[kQueries], 0, 2)) * group, 1, 1},
              {group, 1, 1});
}

void CheckMaskedAttention(const Node& node, const Device& device) {
  Require(GroupFor(device) >= 16 && plugin::Int(node, "depth") <= GroupFor(device) &&
              plugin::Int(node, "value_depth") <= GroupFor(device),
          Cat("a head's size is over ", GroupFor(device)));
}

void PlanMaskedAttention(const Node& node, Builder& builder) {
  const auto group = static_cast<size_t>(GroupFor(*builder.settings().device));
  const int64_t queries = plugin::Int(node, "queries");
  const auto tile = static_cast<int64_t>(std::bit_floor<uint64_t>(std::min<int64_t>(queries, 8)));
  const size_t heads = plugin::Ints(node, "query_starts").size();
  Kernel kernel(node.op, source::masked_attention);
  kernel.Define("GROUP", group);
  kernel.Define("TILE", tile);
  kernel.Define("SCALE", plugin::Float(node, "scale"));
  kernel.Define("MASKED", node.input_count > 3);
  constexpr const char* kSizes[][2] = {{"QUERIES", "queries"},
                                       {"KEYS", "keys"},
                                       {"DEPTH", "depth"},
                                       {"VALUE_DEPTH", "value_depth"},
                                       {"QUERY_ROW", "query_row_stride"},
                                       {"KEY_ROW", "key_row_stride"},
                                       {"KEY_COLUMN", "key_col_stride"},
                                       {"VALUE_ROW", "value_row_stride"},
                                       {"VALUE_COLUMN", "value_col_stride"},
                                       {"MASK_ROW", "mask_row_stride"},
                                       {"OUTPUT_ROW", "output_row_stride"}};
  for (const auto [macro, attribute] : kSizes) kernel.Define(macro, plugin::Int(node, attribute));
  constexpr const char* kMatrices[] = {"query", "key", "value", "mask", "output"};
  std::vector<int32_t> starts(heads * std::size(kMatrices));
  for (size_t i = 0; i < std::size(kMatrices); ++i) {
    const std::span<const int64_t> given = plugin::Ints(node, Cat(kMatrices[i], "_starts").c_str());
    for (size_t head = 0; head < given.size(); ++head)
      starts[head * std::size(kMatrices) + i] = static_cast<int32_t>(given[head]);
    if (i < node.input_count) builder.Input(kernel, kMatrices[i], *node.inputs[i]);
  }
  builder.Table(kernel, "starts", CIRCLET_INT32, node, BytesOf(starts));
  builder.Output(kernel, "output", *node.outputs[0]);
  builder.Add(kernel, {static_cast<size_t>(CeilDiv(queries, tile)) * group, heads, 1},
              {group, 1, 1});
}

}  // namespace circlet::opencl
