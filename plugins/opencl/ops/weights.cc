#include "ops/weights.h"

#include <CL/cl_half.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "ops/indexing.h"
#include "ops/matrix.h"
#include "ops/operators.h"

namespace circlet::opencl {
namespace {

// `convert(index in the file's order, output channel)` gives each value.
template <typename Convert>
std::string Rows(const Weighted& operands, int64_t pitch, const Convert& convert) {
  const int64_t depth = operands.weights.elements / operands.channels;
  const int64_t group_channels = operands.channels / operands.groups;
  std::vector<decltype(convert(0, 0))> rows(depth * operands.groups * pitch);
  for (int64_t channel = 0; channel < operands.channels; ++channel) {
    const int64_t column = channel / group_channels * pitch + channel % group_channels;
    for (int64_t k = 0; k < depth; ++k) {
      rows[k * operands.groups * pitch + column] = convert(
          operands.depthwise ? k * operands.channels + channel : channel * depth + k, channel);
    }
  }
  return BytesOf(rows);
}

int32_t StoredType(const Weighted& operands, bool fast) {
  if (IsFloat(operands.input)) return fast ? CIRCLET_FLOAT16 : CIRCLET_FLOAT32;
  return IsSymmetricInt8(operands.weights) ? CIRCLET_INT8 : CIRCLET_INT16;
}

std::string PackWeights(const Weighted& operands, int64_t pitch, int32_t type) {
  const Tensor& weights = operands.weights;
  std::vector<float> floats(IsFloat(operands.input) ? weights.elements : 0);
  if (!floats.empty()) plugin::Decode(weights, 0, floats);
  const auto* signed_bytes = static_cast<const int8_t*>(weights.data);
  const auto* bytes = static_cast<const uint8_t*>(weights.data);
  switch (type) {
    case CIRCLET_FLOAT32:
      return Rows(operands, pitch, [&](int64_t i, int64_t) { return floats[i]; });
    case CIRCLET_FLOAT16:
      return Rows(operands, pitch,
                  [&](int64_t i, int64_t) { return cl_half_from_float(floats[i], CL_HALF_RTE); });
    case CIRCLET_INT8:
      return Rows(operands, pitch, [&](int64_t i, int64_t) { return signed_bytes[i]; });
    default:
      return Rows(operands, pitch, [&](int64_t i, int64_t channel) {
        return static_cast<int16_t>((weights.type == CIRCLET_INT8 ? signed_bytes[i] : bytes[i]) -
                                    ZeroPoint(weights, channel));
      });
  }
}

}  // namespace

Weighted::Weighted(const Node& node)
    : node(node),
      input(*node.inputs[plugin::Is(node, "TRANSPOSE_CONV") ? 2 : 0]),
      weights(*node.inputs[1]),
      bias(plugin::OptionalInput(node, plugin::Is(node, "TRANSPOSE_CONV") ? 3 : 2)),
      depthwise(plugin::Is(node, "DEPTHWISE_CONV_2D")),
      transposed(plugin::Is(node, "TRANSPOSE_CONV") ||
                 plugin::Is(node, "Convolution2DTransposeBias")),
      channels(weights.shape[depthwise ? 3 : 0]),
      groups(plugin::Is(node, "CONV_2D") ? input.shape[3] / weights.shape[3] : 1),
      pixels(node.outputs[0]->elements / channels) {}

bool Weighted::pointwise() const {
  return plugin::Is(node, "FULLY_CONNECTED") ||
         (weights.shape[1] * weights.shape[2] == 1 && plugin::Int(node, "stride_h") == 1 &&
          plugin::Int(node, "stride_w") == 1 && input.elements == pixels * LastAxis(input));
}

bool IsSymmetricInt8(const Tensor& weights) {
  const std::span zero_points(weights.zero_points, weights.scale_count);
  return weights.type == CIRCLET_INT8 &&
         std::ranges::all_of(zero_points, [](int32_t zero) { return zero == 0; });
}

void CheckWeighted(const Node& node, const Device& /*device*/) {
  const Weighted operands(node);
  const Tensor& input = operands.input;
  Require(operands.weights.data && (!operands.bias || operands.bias->data),
          "the weights are not constants");
  if (IsFloat(input)) {
    CheckMatrix(operands.weights);
  } else {
    Require(Is8Bit(operands.weights) && operands.weights.block_size == 0,
            "the weights are not of 8 bits");
  }
  Require(node.outputs[0]->type == input.type, "the output is not of the input's type");
  Require(
      !operands.bias || operands.bias->type == (IsFloat(input) ? CIRCLET_FLOAT32 : CIRCLET_INT32),
      "the bias is neither float32 nor int32");
  if (plugin::Is(node, "FULLY_CONNECTED")) {
    return Require(plugin::Int(node, "weights_format") == 0, "the weights are shuffled");
  }
  CheckWindow(node);
}

void BindWeights(const Weighted& operands, int64_t pitch, Kernel& kernel, Builder& builder) {
  const int32_t type = StoredType(operands, builder.settings().fast);
  builder.Packed(
      kernel, "weights", type, operands.node,
      Hash(Cat(pitch, " ", operands.groups, " ", operands.depthwise, " ", type)),
      [&] { return PackWeights(operands, pitch, type); }, BiasTable(operands, false));
}

std::string BiasTable(const Weighted& operands, bool raw_sums) {
  const bool real = IsFloat(operands.input);
  if (real && !operands.bias) return {};
  std::vector<uint32_t> bias(operands.channels);  // Floats' bits, or sums that wrap.
  if (operands.bias) std::memcpy(bias.data(), operands.bias->data, operands.bias->bytes);
  if (raw_sums && !real) {
    const int64_t depth = operands.weights.elements / operands.channels;
    const auto* row = static_cast<const int8_t*>(operands.weights.data);
    for (uint32_t& value : bias) {
      value -=
          std::accumulate(row, row + depth, 0u) * static_cast<uint32_t>(ZeroPoint(operands.input));
      row += depth;
    }
  }
  if (real) return BytesOf(bias);
  const std::span<const int64_t> multipliers = plugin::Ints(operands.node, ".multipliers");
  std::vector<uint32_t> quads;
  for (size_t i = 0; i < bias.size(); ++i) {
    quads.insert(quads.end(), {bias[i], static_cast<uint32_t>(multipliers[2 * i]),
                               static_cast<uint32_t>(multipliers[2 * i + 1]), 0});
  }
  return BytesOf(quads);
}

void BindInput(const Weighted& operands, Kernel& kernel, Builder& builder) {
  const Tensor& weights = operands.weights;
  const Node* before = builder.Deferred(operands.input);
  const bool pointwise = operands.pointwise() && !operands.depthwise;
  if (!pointwise)
    DefineWindow(kernel, operands.node, operands.input, weights.shape[1], weights.shape[2],
                 MarginsOf(before));
  kernel.Define("POINTWISE", pointwise);
  kernel.DefineSize("CHANNELS", operands.channels);
  kernel.DefineSize("DEPTH", LastAxis(weights));
  builder.Input(kernel, "input", before ? *before->inputs[0] : operands.input);
}

}  // namespace circlet::opencl
