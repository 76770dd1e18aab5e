#pragma once

// Quantizing as a transform: given what calibration found, it rewrites a float graph with each
// node at a chosen width. QUANTIZE and DEQUANTIZE nodes appear where neighbours differ.

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "quantize/scheme.h"
#include "quantize/weights.h"

namespace circlet {

// Of one tensor of the main subgraph.
struct Calibration {
  std::optional<Range<float>> range;  // Nothing if it cannot be quantized.
  float typical_magnitude = 0;
  std::vector<float> channel_means = {};  // For bias correction; may be empty.
};

// By subgraph, then by the position of the node.
using Widths = std::vector<std::vector<Width>>;

class Quantizer {
 public:
  // `graph` has been through ExposeWeights. `calibration` is by tensor, or empty.
  Quantizer(Graph graph, const Scheme& scheme, std::vector<Calibration> calibration);

  const Graph& graph() const { return graph_; }
  const Scheme& scheme() const { return scheme_; }

  // The scheme's width for each node that can take it, and else the nearest that it can.
  Widths Narrowest();
  // The next width that loses less; kFloat at the last.
  Width Wider(int subgraph, const Node& node, Width width);
  // The rounding error of the node's weights and activations, as a share of their size.
  double Loss(int subgraph, const Node& node, Width width);

  // Returns to float each connected group of integer nodes that has no product in it, where
  // converting would cost more time than integers save.
  void DropIslands(Widths& widths) const;
  Graph Rewrite(const Widths& widths);

 private:
  friend class SubgraphRewriter;

  bool TakesIntegers(const Node& node) const;
  // The inputs of the node that are narrowed at this width, each with its format.
  std::map<int, WeightFormat> WeightsOf(int subgraph, const Node& node, Width width) const;
  // Each constant is quantized once, however many nodes and rewrites use it.
  const QuantizedWeights& Quantized(const Tensor& weights, const WeightFormat& format);
  double ActivationLoss(TensorId tensor) const;

  Graph graph_;
  Scheme scheme_;
  std::vector<Calibration> calibration_;
  int64_t fewest_weights_;
  std::map<std::tuple<const std::byte*, std::vector<int64_t>, WeightFormat>, QuantizedWeights>
      quantized_;
};

}  // namespace circlet
