#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "cpu/every_isa.h"
#include "cpu/float_graph.h"

namespace circlet::test {

// A graph that can check itself against `ref`.
class CheckedGraph : public FloatGraph {
 public:
  using FloatGraph::FloatGraph;

  TensorId Number(double value) { return Constant(F32({}, {value})); }
  TensorId Indices(const std::vector<int64_t>& values) { return Constant(Ints(values)); }
  // An input that is given `value`.
  TensorId Given(const Value& value) {
    inputs_.push_back(value);
    return Input(value.type);
  }
  TensorId Noise(const TensorType& type) { return Given(Random(type, rng)); }
  TensorId Noise(const Shape& shape, double limit = 1) {
    return Given(Random(Type(DataType::kFloat32, shape), rng, -limit, limit));
  }

  Shape RandomShape(int least_rank, int most_rank, int64_t most_elements) {
    std::vector<int64_t> dims(rng.Int(least_rank, most_rank), 1);
    for (size_t i = 0, at = rng.Int(0, 7); i < dims.size(); ++i, ++at) {
      int64_t& dim = dims[at % dims.size()];
      dim =
          rng.Int(1, std::max<int64_t>(1, std::min(most_elements, rng.Pick<int64_t>({4, 9, 70}))));
      most_elements /= dim;
    }
    return dims;
  }

  std::vector<std::string> Steps() { return StepsOf(Build(), On("cpu")); }

  // Every node must be on `cpu`, and agree with `ref`.
  void Check(double tolerance = 1e-4, const Model* truth = nullptr) {
    const Model model = Build();
    EXPECT_EQ(NodesByBackend(model, On("cpu")).count("ref"), 0);
    EXPECT_EQ(DifferenceOnEveryIsa(model, inputs_, tolerance, truth), "");
  }

 private:
  std::vector<Value> inputs_;
};

}  // namespace circlet::test
