#pragma once

// The conformance vectors of Android's NNAPI (Android Open Source Project, Apache-2.0).

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace circlet::test {

using Values = std::optional<std::vector<double>>;  // None if omitted or ignored.

struct VectorOperand {
  int32_t type = 0;
  std::vector<uint32_t> dims;
  float scale = 0;
  int32_t zero_point = 0;
  uint32_t channel_dim = 0;
  std::vector<float> channel_scales;
  std::string kind;
  Values value;
  bool from_memory = false;
  size_t subgraph = 0;
};

struct VectorOperation {
  int32_t type = 0;
  std::vector<uint32_t> inputs, outputs;
};

struct VectorModel {
  std::vector<VectorOperand> operands;
  std::vector<VectorOperation> operations;
  std::vector<uint32_t> inputs, outputs;
};

struct VectorCase {
  std::string name;
  VectorModel main;
  std::vector<VectorModel> subgraphs;
  std::vector<Values> inputs, outputs;
  bool expect_failure = false;
  bool dynamic_output_shape = false;
  double multinomial_tolerance = 0;
};

// Reads cases.jsonl.xz, with the program xz. Throws if it cannot.
void ForEachCase(const std::string& path, const std::function<void(const VectorCase&)>& visit);

}  // namespace circlet::test
