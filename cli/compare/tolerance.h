#pragma once

// How far a tensor may be from its baseline before it departs.

#include <vector>

#include "circlet/model.h"

namespace circlet::cli {

// A signal-to-noise ratio of 20 dB, below which quantization tends to cost accuracy.
inline constexpr double kQuantizationTolerance = 0.1;

// For two runs of one model. Integers must be equal and floats nearly so, but back ends round a
// product of floats and quantized weights each in its own way, and that reaches all that follows.
class Tolerances {
 public:
  // With `rounded_products`, as under `--precision fast`, every product counts as such a one.
  Tolerances(const Model& model, int subgraph, bool rounded_products);

  double For(const TensorInfo& tensor) const;

 private:
  std::vector<bool> rounded_;  // By tensor.
};

bool HasQuantizedWeights(const Model& model);

}  // namespace circlet::cli
