#include "backends/cpu/fusion/run.h"

namespace circlet::cpu {

const BoundNode* Run::Next(const Operand& tensor) const {
  const BoundNode* next = planner_.FusableConsumer(tensor);
  return next != nullptr && !Taken(*next) && KeepsType(*next) ? next : nullptr;
}

bool KeepsType(const BoundNode& node) {
  return node.input_count() > 0 && node.output_count() == 1 && node.OptionalInput(0) != nullptr &&
         node.Input(0).dtype == node.Output().dtype;
}

const Operand& OtherInput(const BoundNode& binary, const Operand& one) {
  return binary.Input(&binary.Input(0) == &one ? 1 : 0);
}

bool IsPerChannel(const Operand& operand, Index channels) {
  return operand.elements() == channels && operand.rank() > 0 && operand.shape.back() == channels;
}

bool IsScaleOf(const Layer& layer, const Operand& operand) {
  const Index channels = layer.geometry.output.channels;
  const Shape& shape = layer.output->shape;
  if (shape.rank() == 0 || shape.back() != channels) return false;
  return IsPerChannel(operand, channels) || (shape.rank() == 4 && shape[0] == layer.batch &&
                                             operand.shape == Shape{layer.batch, 1, 1, channels});
}

std::optional<PadAmounts> ImagePadding(const BoundNode& node) {
  if (!(node.Is<Pad>() || node.Is<PadV2>()) || node.Input(0).rank() != 4) return std::nullopt;
  const Operand* value = node.OptionalInput(2);
  if (value && !value->constant()) return std::nullopt;
  const PadAmounts amounts = ResolvePadAmounts(node);
  if (amounts.before[0] + amounts.after[0] + amounts.before[3] != 0) return std::nullopt;
  return amounts;
}

bool PadsWithZeros(const BoundNode& pad) {
  const Operand* value = pad.OptionalInput(2);
  if (value == nullptr) return true;
  if (value->dtype == DataType::kFloat32) return value->Values<float>()[0] == 0;
  return IntegerAt(value->data.data(), value->dtype, 0) == pad.Output().zero_point();
}

Layer MapOver(const BoundNode& node, const Operand& image) {
  return {.head = &node,
          .batch = image.shape[0],
          .geometry = {ExtentOf(image), ExtentOf(image)},
          .input = &image,
          .output = &image};
}

bool Take(Layer& layer, const BoundNode& node) {
  layer.nodes.push_back(&node);
  layer.output = &node.Output();
  return true;
}

}  // namespace circlet::cpu
