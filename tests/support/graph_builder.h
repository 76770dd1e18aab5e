#pragma once

#include <vector>

#include "circlet/model.h"
#include "graph/graph.h"
#include "support/tensors.h"

namespace circlet::test {

// Builds a model from Values, faulty nodes too. Calls act on the subgraph that was begun last.
class GraphBuilder {
 public:
  GraphBuilder() { BeginSubgraph(); }

  int BeginSubgraph();
  void Resume(int subgraph) { current_ = subgraph; }

  TensorId Input(const TensorType& type);
  TensorId Constant(const Value& value);
  TensorId Variable(const TensorType& type);
  void Output(TensorId tensor);

  // The shape in `output` need not be right: it is inferred here, where the inputs allow.
  TensorId Add(const Op& op, const std::vector<TensorId>& inputs, const TensorType& output);
  // With the type and quantization of the first input.
  TensorId Add(const Op& op, const std::vector<TensorId>& inputs);
  std::vector<TensorId> AddMany(const Op& op, const std::vector<TensorId>& inputs,
                                const std::vector<TensorType>& outputs);
  // A CUSTOM node that only an application's kernel can run.
  TensorId AddCustom(const std::string& code, const std::vector<TensorId>& inputs,
                     const TensorType& output, const std::string& options = "");

  TensorType TypeOf(TensorId tensor) { return subgraph().tensors[tensor].type; }
  Subgraph& subgraph() { return graph_.subgraphs[current_]; }
  Graph& graph() { return graph_; }

  Model Build() const;

 private:
  Graph graph_;
  int current_ = 0;
};

}  // namespace circlet::test
