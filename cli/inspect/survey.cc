#include "inspect/survey.h"

#include <set>

namespace circlet::cli {

std::map<std::string, int> CountOperators(const Model& model) {
  std::map<std::string, int> counts;
  for (size_t i = 0; i < model.subgraph_count(); ++i) {
    for (const NodeInfo& node : model.subgraph(i).nodes) ++counts[node.op];
  }
  return counts;
}

size_t WeightBytes(const Model& model) {
  std::set<const std::byte*> seen;
  size_t bytes = 0;
  for (size_t i = 0; i < model.subgraph_count(); ++i) {
    for (const TensorInfo& tensor : model.subgraph(i).tensors) {
      if (seen.insert(tensor.data.data()).second) bytes += tensor.data.size();
    }
  }
  return bytes;
}

}  // namespace circlet::cli
