#pragma once

#include <string>
#include <vector>

#include "circlet/tensor.h"
#include "formats/npy.h"

namespace circlet::cli {

struct RankedClass {
  int64_t index;
  std::string name;
  double score;  // Dequantized.
};
using Ranking = std::vector<RankedClass>;  // The best first.

// An output or inner tensor, after a run.
struct Result {
  std::string kind;  // "output" or "tensor".
  int number;
  TensorInfo info;
  Array array;
  std::vector<Ranking> rankings = {};    // For each row, if it holds the scores of classes.
  std::vector<std::string> labels = {};  // For each value, if they are the numbers of classes.
};

// How many scores a row of this output has.
size_t ClassCount(const Shape& shape);
// Whether it has one row of scores for each of a batch. A map of classes has too many to list.
bool IsClassifier(const Shape& shape);
// For each row, and without names.
std::vector<Ranking> TopClasses(const Result& result);

// The top classes where there are some. Otherwise its type, then its values if they are few, or
// their range.
void PrintResult(const Result& result);

}  // namespace circlet::cli
