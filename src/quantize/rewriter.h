#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "quantize/quantizer.h"

namespace circlet {

// Rewrites one subgraph for Quantizer::Rewrite. A float tensor keeps its index, and gets integer
// twins as nodes ask for them. What ends up unread is left for Prune.
class SubgraphRewriter : private SubgraphBuilder {
 public:
  SubgraphRewriter(Quantizer& quantizer, Graph& graph, int subgraph);

  void Run(const std::vector<Width>& widths);

 private:
  using Scales = std::shared_ptr<const Quantization>;

  // The forms in which a tensor of the float graph exists so far.
  struct Forms {
    bool has_float = true;
    std::vector<TensorId> integers = {};  // The first is the most exact.
  };

  void ShareScalesOfJoins(const std::vector<Width>& widths);
  TensorId NewTwin(TensorId id, Scales scales);
  TensorId Floats(TensorId id);
  // With null, in the scale that it has or that calibration gives it.
  TensorId Integers(TensorId id, Scales scales = nullptr);
  TensorId AddWeights(TensorId id, const QuantizedWeights& weights);
  std::vector<float> CorrectedBias(const Node& node, const QuantizedWeights& weights) const;

  void RewriteFloat(Node node, Width width);
  void RewriteLookup(const Node& node, int table);
  void RewriteInteger(Node node);
  void QuantizeWeightsAndBias(Node& node);
  void ReplacePort(TensorId& port, TensorId twin);

  Quantizer& quantizer_;
  const Scheme& scheme_;
  const Subgraph& source_;
  std::vector<Forms> forms_;
  std::vector<Scales> scales_;  // That each float tensor is to get.
  std::map<const std::byte*, TensorId> weights_;
};

}  // namespace circlet
