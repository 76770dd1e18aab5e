#include "compare/matching.h"

#include <array>
#include <map>
#include <set>

#include "base/format.h"
#include "common/arrays.h"

namespace circlet::cli {
namespace {

std::string KeyOf(const Layer& layer, bool by_name) {
  return Format("{}{}", layer.info.shape, by_name ? layer.info.name : layer.op);
}

class Matcher {
 public:
  void MatchRest(const std::vector<Layer>& baseline, const std::vector<Layer>& candidate,
                 bool by_name) {
    std::map<std::string, std::array<std::vector<const Layer*>, 2>> groups;
    for (const int side : {0, 1}) {
      for (const Layer& layer : side == 0 ? baseline : candidate) {
        if (taken_.contains(&layer) || (by_name && layer.info.name.empty())) continue;
        groups[KeyOf(layer, by_name)][side].push_back(&layer);
      }
    }
    for (const auto& [key, sides] : groups) {
      if (sides[0].size() != sides[1].size() || (by_name && sides[0].size() > 1)) continue;
      for (size_t i = 0; i < sides[0].size(); ++i) {
        matches_[sides[0][i]] = {sides[0][i], sides[1][i], by_name};
        taken_.insert({sides[0][i], sides[1][i]});
      }
    }
  }

  std::vector<Match> matches() const {
    std::vector<Match> list;
    for (const auto& [layer, match] : matches_) list.push_back(match);
    return list;
  }

 private:
  std::set<const Layer*> taken_;
  std::map<const Layer*, Match> matches_;  // Addresses in one vector keep its order.
};

}  // namespace

std::vector<Layer> LayersOf(const Model& model) {
  std::vector<Layer> layers;
  const SubgraphInfo& main = model.subgraph(0);
  for (int index = 0; index < std::ssize(main.nodes); ++index) {
    const NodeInfo& node = main.nodes[index];
    for (const int tensor : node.outputs) {
      const TensorInfo& info = main.tensors[tensor];
      if (kRealTypes.Contains(info.type)) layers.push_back({info, tensor, index, node.op});
    }
  }
  return layers;
}

std::vector<Layer> OutputLayers(const std::vector<TensorInfo>& outputs) {
  std::vector<Layer> layers;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    if (kRealTypes.Contains(outputs[i].type)) layers.push_back({outputs[i], i});
  }
  return layers;
}

std::vector<Match> MatchLayers(const std::vector<Layer>& baseline,
                               const std::vector<Layer>& candidate) {
  Matcher matcher;
  for (const bool by_name : {true, false}) matcher.MatchRest(baseline, candidate, by_name);
  return matcher.matches();
}

}  // namespace circlet::cli
