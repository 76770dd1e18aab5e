#pragma once

#include <functional>
#include <string>
#include <vector>

#include "support/graph_builder.h"

namespace circlet::test {

// A model under construction, and inputs for it. Its main tensors have the type under test.
class Sketch {
 public:
  explicit Sketch(DataType type) : type_(type) {}

  bool real() const { return type_ == DataType::kFloat32; }
  // `zero_point` is for int8; uint8 gets the one that means the same.
  TensorType Typed(const Shape& shape, float scale = 0.03f, int zero_point = -5) const;

  TensorId In(const Value& value);
  TensorId In(const TensorType& type) { return In(Random(type, rng_)); }
  TensorId In(const Shape& shape = {2, 5, 6, 4}) { return In(Typed(shape)); }
  TensorId Fixed(const TensorType& type) { return graph_.Constant(Random(type, rng_)); }
  TensorId Fixed(const Value& value) { return graph_.Constant(value); }
  TensorId Fixed(const std::vector<int64_t>& values) { return Fixed(Ints(values)); }
  // Int8 weights have a scale for each index of `axis`, unless that is negative.
  std::pair<TensorId, TensorId> WeightsAndBias(const Shape& shape, int axis);

  void Out(const Op& op, const std::vector<TensorId>& inputs, const TensorType& type,
           int count = 1);
  void Out(const Op& op, const std::vector<TensorId>& inputs) { Out(op, inputs, Typed({})); }

  GraphBuilder& graph() { return graph_; }
  Rng& rng() { return rng_; }
  const std::vector<Value>& inputs() const { return inputs_; }

 private:
  DataType type_;
  Rng rng_{7};
  GraphBuilder graph_;
  std::vector<Value> inputs_;
};

struct AclCase {
  std::string op;
  int steps;  // By which 8-bit results may differ from `ref`.
  std::function<void(Sketch&)> draw;
};

// One for each operator. Each has a few nodes side by side, all of which ACL must accept.
const std::vector<AclCase>& AclCases();

}  // namespace circlet::test
