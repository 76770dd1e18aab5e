#pragma once

// Turns a checkpoint's tensors, by their GGUF names, into a graph's constants.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/builder.h"
#include "llm/files/weights.h"

namespace circlet::llm {

// The values of a tensor of floats, of any width.
std::vector<float> FloatsOf(const Weight& weight);

class WeightSource {
 public:
  // Float matrices are quantized to `quantized`, if it is set.
  WeightSource(SubgraphBuilder& builder, const Weights& weights, std::optional<DataType> quantized)
      : builder_(builder), weights_(weights), quantized_(quantized) {}

  bool Has(const std::string& name) const { return weights_.contains(name); }
  // The size of an axis of a matrix.
  int64_t Dim(const std::string& name, int axis);

  struct Rows {
    int64_t first;
    int64_t count;
    int64_t total;
  };
  // Some rows of a matrix, in the file's own bytes where they are usable as they are.
  TensorId Matrix(const std::string& name, Rows rows, int64_t columns);
  // Some values of a vector, as float32.
  TensorId Vector(const std::string& name, Rows values, double offset = 0);

  // A tensor that nothing used belongs to a variant of the family that is not implemented.
  void RequireAllUsed() const;

 private:
  const Weight& Find(const std::string& name);
  const Weight& Find(const std::string& name, const Shape& shape);
  Weight Quantize(const std::string& name, const Weight& weight);

  SubgraphBuilder& builder_;
  const Weights& weights_;
  std::optional<DataType> quantized_;
  std::set<std::string> used_;
};

}  // namespace circlet::llm
