#pragma once

#include <string>
#include <vector>

#include "circlet/model.h"
#include "litert/c/litert_model.h"

struct LiteRtTensorT {
  circlet::TensorInfo info;
  std::vector<int64_t> zero_points;
};

struct LiteRtSubgraphT {
  std::vector<LiteRtTensorT> inputs;
  std::vector<LiteRtTensorT> outputs;
};

struct LiteRtSignatureT {
  struct Port {
    std::string name;
    LiteRtTensor tensor;
  };
  std::string key;
  LiteRtSubgraph subgraph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

struct LiteRtModelT {
  explicit LiteRtModelT(const circlet::Model& source);

  circlet::Model model;
  std::vector<LiteRtSubgraphT> subgraphs;
  std::vector<LiteRtSignatureT> signatures;
};

namespace circlet::litert_c {

// The model's own, or else one for the main subgraph, with an empty key.
std::vector<Signature> SignaturesOf(const Model& model);

}  // namespace circlet::litert_c
