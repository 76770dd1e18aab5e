#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/passes/passes.h"
#include "ops/math/conversion.h"
#include "ops/nn/conv.h"
#include "ops/nn/matmul.h"
#include "ops/tensor/gather.h"

namespace circlet {
namespace {

using enum DataType;

// Smaller weights are folded to floats, which every kernel takes.
constexpr int64_t kLeastWeights = 16 * 1024;

// With one scale, or one for each index of the first axis.
bool IsPerChannelInteger(const TensorType& type) {
  if (!TypeSet{kInt8, kInt4, kInt2}.Contains(type.dtype) || !type.quantized()) return false;
  const Quantization& quantization = *type.quantization;
  const int32_t limit = type.dtype == kInt8 ? 128 : 8;
  return quantization.block_size == 0 && (!type.per_channel() || quantization.axis == 0) &&
         std::ranges::all_of(quantization.scales,
                             [](float scale) { return std::isfinite(scale) && scale >= 0; }) &&
         std::ranges::all_of(quantization.zero_points,
                             [&](int32_t zero) { return -limit <= zero && zero < limit; });
}

class Rewirer {
 public:
  explicit Rewirer(Subgraph& subgraph) : tensors_(subgraph.tensors) {}

  void NoteWidening(const Node& node) {
    const bool cast = node.op.As<Cast>() != nullptr;
    if ((!cast && !node.op.As<Dequantize>()) || node.inputs.size() != 1 ||
        node.outputs.size() != 1 || !IsConstant(node.inputs[0]) || !IsFloat(node.outputs[0])) {
      return;
    }
    const TensorType& type = tensors_[node.inputs[0]].type;
    if (type.dtype == kFloat16 || type.dtype == kBFloat16 || (!cast && IsPerChannelInteger(type)))
      stored_[node.outputs[0]] = node.inputs[0];
  }

  void Rewire(Node& node) const {
    if (node.inputs.size() < 2 || node.outputs.size() != 1 || !IsFloat(node.outputs[0])) return;
    const auto stored = stored_.find(node.inputs[1]);
    if (stored == stored_.end()) return;
    const TensorType& type = tensors_[stored->second].type;
    if (type.elements() < kLeastWeights) return;
    const auto* connected = node.op.As<FullyConnected>();
    if (connected && connected->weights_format != FullyConnected::Format::kDefault) return;
    if (MarkProduct<FullyConnected>(node) || MarkProduct<Conv2D>(node) ||
        (node.op.As<EmbeddingLookup>() && IsSymmetricTable(type))) {
      node.inputs[1] = stored->second;
    }
  }

 private:
  bool IsConstant(TensorId id) const { return id != kAbsent && tensors_[id].constant(); }
  bool IsFloat(TensorId id) const { return id != kAbsent && tensors_[id].type.dtype == kFloat32; }

  static bool IsSymmetricTable(const TensorType& type) {
    return IsPerChannelInteger(type) &&
           std::ranges::all_of(type.quantization->zero_points, [](int32_t z) { return z == 0; });
  }

  // The bias must be a constant once constants are folded.
  template <typename Product>
  bool MarkProduct(Node& node) const {
    const Product* op = node.op.As<Product>();
    const TensorId bias = node.inputs.size() > 2 ? node.inputs[2] : kAbsent;
    if (!op || !IsFloat(node.inputs[0]) ||
        !(bias == kAbsent || IsConstant(bias) || stored_.contains(bias))) {
      return false;
    }
    Product marked = *op;
    marked.weight_only = true;
    node.op = marked;
    return true;
  }

  const std::vector<Tensor>& tensors_;
  std::map<TensorId, TensorId> stored_;  // For each widened constant, what it was widened from.
};

}  // namespace

void KeepWeightsCompressed(Subgraph& subgraph, FunctionRef<bool(const Node&)> decodes) {
  Rewirer rewirer(subgraph);
  for (Node& node : subgraph.nodes) {
    rewirer.NoteWidening(node);
    if (decodes(node)) rewirer.Rewire(node);
  }
}

}  // namespace circlet
