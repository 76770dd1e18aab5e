#include "backends/cpu/fusion/tails.h"
#include "backends/cpu/gemm/operands.h"
#include "backends/cpu/layers/byte_function.h"
#include "backends/cpu/layers/int8_binary.h"

namespace circlet::cpu {
namespace {

// The function starts with `first`; if that is null, it takes all readers of the layer's output.
bool FuseTable(Layer& layer, const BoundNode* first, const Run& run) {
  ByteTail& tail = layer.byte_tail;
  std::optional<ByteTable>& table = tail.binary != nullptr ? tail.last_table : tail.first_table;
  if (table) return false;
  const std::optional<ByteFunction> function =
      FindByteFunction(*layer.output, first, run.planner());
  if (!function || function->nodes.back()->Output().shape != layer.output->shape) return false;
  table = function->table;
  for (const BoundNode* node : function->nodes) Take(layer, *node);
  return true;
}

bool FuseBinary(Layer& layer, const BoundNode& node, const Run& run) {
  ByteTail& tail = layer.byte_tail;
  if (tail.binary != nullptr || layer.kind == Layer::kTransposeConv || !IsByteBinary(node) ||
      node.Output().shape != layer.output->shape) {
    return false;
  }
  const Operand& other = OtherInput(node, *layer.output);
  if (!run.Ready(&other)) return false;
  if (other.shape == layer.output->shape) {
    layer.addend = &other;
    layer.tail.addend_channels = layer.geometry.output.channels;
  } else if (IsScaleOf(layer, other)) {
    layer.scale = &other;
  } else {
    return false;
  }
  tail.binary = BinaryKernelOf(node, run.planner().isa());
  tail.constants = BinaryConstantsOf(node);
  tail.other = &node.Input(0) == layer.output ? 1 : 0;
  return Take(layer, node);
}

}  // namespace

void ExtendBytes(Layer& layer, const Run& run) {
  FuseTable(layer, nullptr, run);
  const BoundNode* next = run.Next(*layer.output);
  if (next != nullptr) FuseBinary(layer, *next, run);
  if (layer.byte_tail.binary != nullptr) FuseTable(layer, nullptr, run);
}

// Such a node is worth taking only to keep a run going.
std::optional<Layer> BeginByteMap(const BoundNode& node, const Run& run) {
  if (run.nodes().empty()) return std::nullopt;
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand* input = node.OptionalInput(i);
    if (!input || !Is8Bit(*input) || input->constant() || input->shape != node.Output().shape)
      continue;
    Layer layer = MapOver(node, *input);
    if (FuseTable(layer, &node, run) || FuseBinary(layer, node, run)) return layer;
  }
  return std::nullopt;
}

}  // namespace circlet::cpu
