#include "ops/weights.h"

#include <CL/cl_half.h>

#include <algorithm>
#include <cstring>

#include "ops/indexing.h"
#include "ops/operators.h"

namespace circlet::opencl {
namespace {

// `convert(index in the file's order, output channel)` gives each value.
template <typename Convert>
std::string Rows(const Weighted& operands, int64_t pitch, const Convert& convert) {
  const int64_t depth = operands.weights.elements / operands.channels;
  std::vector<decltype(convert(0, 0))> rows(depth * pitch);
  for (int64_t channel = 0; channel < operands.channels; ++channel) {
    for (int64_t k = 0; k < depth; ++k) {
      rows[k * pitch + channel] = convert(
          operands.depthwise ? k * operands.channels + channel : channel * depth + k, channel);
    }
  }
  return BytesOf(rows);
}

int32_t StoredType(const Tensor& weights, bool fp16) {
  if (IsFloat(weights)) return fp16 ? CIRCLET_FLOAT16 : CIRCLET_FLOAT32;
  const bool symmetric = std::count(weights.zero_points, weights.zero_points + weights.scale_count,
                                    0) == static_cast<ptrdiff_t>(weights.scale_count);
  return weights.type == CIRCLET_INT8 && symmetric ? CIRCLET_INT8 : CIRCLET_INT16;
}

std::string PackWeights(const Weighted& operands, int64_t pitch, int32_t type) {
  const Tensor& weights = operands.weights;
  const auto* floats = static_cast<const float*>(weights.data);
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
      channels(weights.shape[depthwise ? 3 : 0]) {}

void CheckWeighted(const Node& node, const Device& /*device*/) {
  const Weighted operands(node);
  const Tensor& input = operands.input;
  Require(operands.weights.data && (!operands.bias || operands.bias->data),
          "the weights are not constants");
  Require(IsFloat(input) ? IsFloat(operands.weights)
                         : Is8Bit(operands.weights) && operands.weights.block_size == 0,
          "the weights are not of the input's kind of type");
  Require(node.outputs[0]->type == input.type, "the output is not of the input's type");
  Require(
      !operands.bias || operands.bias->type == (IsFloat(input) ? CIRCLET_FLOAT32 : CIRCLET_INT32),
      "the bias is neither float32 nor int32");
  if (plugin::Is(node, "FULLY_CONNECTED")) {
    return Require(plugin::Int(node, "weights_format") == 0, "the weights are shuffled");
  }
  Require(operands.depthwise || operands.weights.shape[3] == input.shape[3],
          "the convolution is grouped");
  CheckWindow(node);
}

void BindWeights(const Weighted& operands, int64_t pitch, Kernel& kernel, Builder& builder) {
  const Node& node = operands.node;
  const int32_t type = StoredType(operands.weights, builder.settings().fp16);
  builder.Packed(kernel, "weights", type, node, pitch,
                 [&] { return PackWeights(operands, pitch, type); });
  std::string bias(4 * pitch, '\0');
  if (operands.bias) std::memcpy(bias.data(), operands.bias->data, operands.bias->bytes);
  builder.Table(kernel, "bias", IsFloat(operands.input) ? CIRCLET_FLOAT32 : CIRCLET_INT32, node,
                bias);
  if (IsFloat(operands.input)) return;
  const std::span<const int64_t> pairs = plugin::Ints(node, ".multipliers");
  std::vector<int32_t> multipliers(pairs.begin(), pairs.end());
  multipliers.resize(2 * pitch);
  builder.Table(kernel, "multipliers", CIRCLET_INT32, node, BytesOf(multipliers));
}

}  // namespace circlet::opencl
