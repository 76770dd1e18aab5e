#include "backend_api/plugin_graph.h"

#include "backend_api/plugin_derived.h"
#include "ops/unknown.h"

namespace circlet {
namespace {

static_assert(CIRCLET_FLOAT32 == int(DataType::kFloat32) &&
              CIRCLET_FLOAT16 == int(DataType::kFloat16) &&
              CIRCLET_INT32 == int(DataType::kInt32) && CIRCLET_UINT8 == int(DataType::kUint8) &&
              CIRCLET_INT64 == int(DataType::kInt64) && CIRCLET_BOOL == int(DataType::kBool) &&
              CIRCLET_INT16 == int(DataType::kInt16) && CIRCLET_INT8 == int(DataType::kInt8));

CircletTensor Describe(const Operand& operand) {
  CircletTensor tensor = {.type = static_cast<int32_t>(operand.dtype),
                          .rank = operand.rank(),
                          .shape = operand.shape.dims().data(),
                          .elements = operand.elements(),
                          .bytes = operand.bytes(),
                          .data = operand.data.data(),
                          .is_variable = operand.is_variable};
  if (const Quantization* quantization = operand.quantization.get()) {
    tensor.scale_count = quantization->scales.size();
    tensor.scales = quantization->scales.data();
    tensor.zero_points = quantization->zero_points.data();
    tensor.quantized_dimension = quantization->axis;
    tensor.block_size = quantization->block_size;
  }
  return tensor;
}

std::optional<Attribute> LookUp(const BoundNode& node, std::string_view name) {
  if (name.starts_with('.')) return DeriveAttribute(node, name);
  const Attributes attributes = node.op().attributes();
  if (const Attribute* found = FindAttribute(attributes, name)) return *found;
  return std::nullopt;
}

}  // namespace

PluginGraph::PluginGraph(const Sequence& sequence) {
  for (const BoundNode& node : sequence.nodes()) AddNode(node, sequence);
  for (auto& [id, tensor] : tensors_) {
    tensor.consumer_count = tensor.consumer_list.size();
    tensor.consumers = tensor.consumer_list.data();
  }
}

void PluginGraph::AddNode(const BoundNode& node, const Sequence& sequence) {
  NodeEntry& entry = nodes_.emplace_back();
  for (int i = 0; i < node.input_count(); ++i) {
    const Operand* operand = node.OptionalInput(i);
    TensorEntry* input = operand ? &FindOrAdd(*operand, sequence) : nullptr;
    if (input) input->consumer_list.push_back(&entry);
    entry.operands.push_back(input);
  }
  for (int i = 0; i < node.output_count(); ++i) {
    TensorEntry& output = FindOrAdd(node.Output(i), sequence);
    output.producer = &entry;
    entry.operands.push_back(&output);
  }
  entry.bound = &node;
  entry.custom_kernel = node.Is<ApplicationOp>();
  entry.op_name = entry.custom_kernel ? node.node().op_name() : node.op().name();
  entry.op = entry.op_name.c_str();
  entry.name = node.node().name.c_str();
  entry.input_count = node.input_count();
  entry.inputs = entry.operands.data();
  entry.output_count = node.output_count();
  entry.outputs = entry.inputs + entry.input_count;
  node_list_.push_back(&entry);
}

PluginGraph::TensorEntry& PluginGraph::FindOrAdd(const Operand& operand, const Sequence& sequence) {
  const auto [place, added] = tensors_.try_emplace(operand.id);
  TensorEntry& entry = place->second;
  if (added) {
    entry = {Describe(operand), &operand};
    entry.escapes = sequence.Escapes(operand);
  }
  return entry;
}

const BoundNode& PluginGraph::Unwrap(const CircletNode* node) {
  RequireArgument(node != nullptr, "the back end passed a null node");
  return *static_cast<const NodeEntry*>(node)->bound;
}

const Operand& PluginGraph::Unwrap(const CircletTensor* tensor) {
  RequireArgument(tensor != nullptr, "the back end asked for the buffer of an absent tensor");
  return *static_cast<const TensorEntry*>(tensor)->operand;
}

const CircletAttribute* PluginGraph::FindAttribute(const CircletNode* node, std::string_view name) {
  const BoundNode& bound = Unwrap(node);
  std::deque<AttributeEntry>& known = static_cast<const NodeEntry*>(node)->attributes;
  for (const AttributeEntry& entry : known) {
    if (entry.value.name == name) return &entry;
  }
  std::optional<Attribute> found = LookUp(bound, name);
  if (!found) return nullptr;
  AttributeEntry& entry = known.emplace_back();
  Attribute& value = entry.value = std::move(*found);
  value.name = name;
  static_cast<CircletAttribute&>(entry) = {value.ints.size(),   value.ints.data(),
                                           value.floats.size(), value.floats.data(),
                                           value.text.size(),   value.text.data()};
  return &entry;
}

}  // namespace circlet
