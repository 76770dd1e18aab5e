#pragma once

// Nodes and tensors as circlet/backend.h shows them to a plug-in.

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "backend_api/sequence.h"
#include "circlet/backend.h"

namespace circlet {

// Valid for as long as the sequence.
class PluginGraph {
 public:
  explicit PluginGraph(const Sequence& sequence);
  PluginGraph(const PluginGraph&) = delete;
  PluginGraph& operator=(const PluginGraph&) = delete;

  std::span<const CircletNode* const> nodes() const { return node_list_; }

  // These take what a PluginGraph handed out.
  static const BoundNode& Unwrap(const CircletNode* node);
  static const Operand& Unwrap(const CircletTensor* tensor);
  static const CircletAttribute* FindAttribute(const CircletNode* node, std::string_view name);

 private:
  struct TensorEntry : CircletTensor {
    const Operand* operand;
    std::vector<const CircletNode*> consumer_list;
  };
  struct AttributeEntry : CircletAttribute {
    Attribute value;
  };
  struct NodeEntry : CircletNode {
    const BoundNode* bound;
    std::string op_name;
    std::vector<const CircletTensor*> operands;     // Inputs, then outputs.
    mutable std::deque<AttributeEntry> attributes;  // Those asked for so far.
  };

  void AddNode(const BoundNode& node, const Sequence& sequence);
  TensorEntry& FindOrAdd(const Operand& operand, const Sequence& sequence);

  std::map<TensorId, TensorEntry> tensors_;
  std::deque<NodeEntry> nodes_;
  std::vector<const CircletNode*> node_list_;
};

}  // namespace circlet
