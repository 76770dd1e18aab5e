#include "backend_api/node_set.h"

#include <algorithm>

namespace circlet {

bool NodeSet::Contains(const BoundNode* node) const {
  return node != nullptr && std::binary_search(nodes_.begin(), nodes_.end(), node);
}

void NodeSet::Insert(const BoundNode& node) {
  if (!Contains(&node)) nodes_.insert(std::lower_bound(nodes_.begin(), nodes_.end(), &node), &node);
}

bool NodeSet::Encloses(const Operand& tensor) const {
  const auto readers = sequence_->Consumers(tensor);
  return !sequence_->Escapes(tensor) &&
         std::all_of(readers.begin(), readers.end(),
                     [&](const BoundNode* reader) { return Contains(reader); });
}

bool NodeSet::HasOneResult() const {
  return std::all_of(nodes_.begin(), nodes_.end() - 1,
                     [&](const BoundNode* node) { return Encloses(node->Output()); });
}

}  // namespace circlet
