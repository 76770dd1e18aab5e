#pragma once

#include <optional>
#include <string>
#include <vector>

#include "arguments.h"
#include "compare/difference.h"
#include "graph/shape.h"

namespace circlet::cli {

struct ComparedTensor {
  // As the baseline has it.
  std::string kind;  // "tensor" or "output".
  int number;
  std::string name;
  int node;  // -1 for an output.
  std::string op;
  Shape shape;

  int candidate_number;
  std::string candidate_name;
  Shape candidate_shape;  // If it is another, the error is infinite and no value was compared.
  bool matched_by_name;
  double scale;  // One step of the candidate's quantization, or 0.

  Difference difference = {};
  double tolerance = 0;

  bool departs() const { return difference.relative_error > tolerance; }
};

struct Comparison {
  struct Side {
    std::string model;
    std::vector<std::string> backends = {};  // Those that ran a step.
  };
  Side baseline;
  Side candidate;
  // The layers, of runs that keep them all and so fuse little; then the outputs of ordinary runs.
  std::vector<ComparedTensor> tensors = {};
  std::vector<std::string> unmatched = {};  // The names of the baseline's that have no partner.
};

Comparison RunComparison(const Arguments& arguments);

}  // namespace circlet::cli
