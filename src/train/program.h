#pragma once

// Training as a transform: from a model to an ordinary graph with three signatures.
//
//   "gradients"  forward and backward over a few samples; adds to the sums of the gradients
//   "evaluate"   forward alone
//   "update"     the optimizer, over all the parameters as one vector
//
// No operator of an inference model mixes the samples of a batch, so a batch may run a few samples
// at a time with the same result. Their activations then stay in the caches, and memory does not
// grow with the batch.

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/digest.h"
#include "circlet/train.h"
#include "graph/graph.h"

namespace circlet {

struct TrainingProgram {
  struct Weights {
    int subgraph;  // Where they are in `model`.
    TensorId tensor;
    size_t offset;  // In the vector of all parameters.
    std::span<const std::byte> initial;
  };

  Graph model;  // With its new layers, if any.
  Digest identity;
  std::vector<Weights> parameters;
  size_t parameter_floats = 0;  // With the gaps that align each.
  int moments = 0;

  std::vector<TensorInfo> inputs;  // For one sample, as are the next two.
  std::vector<TensorInfo> targets;
  std::vector<TensorInfo> outputs;
  int64_t samples_per_run = 1;
  bool has_state = false;  // That must be reset before each run.

  // "gradients" and "evaluate" take: the inputs; the parameters; `frozen`; for each output its
  // target and the weight of each of its rows in the loss; and for "gradients" the sums.
  // They give: for each output its values and its loss; and for "gradients" the new sums.
  // "update" takes the parameters, their moments, the gradient, and UpdateFactors. It gives the
  // new parameters and moments.
  Graph graph;
  // Quantized weights that gradients pass through. They are inputs, so that no back end keeps a
  // packed or decoded copy.
  std::vector<std::span<const std::byte>> frozen;
};

TrainingProgram MakeTrainingProgram(const Graph& model, const TrainOptions& options);

// The model, with these values for its parameters.
Graph WithWeights(const TrainingProgram& program, std::span<const float> parameters);

// The scalars that "update" takes, for the step with this number, counted from 1.
std::vector<float> UpdateFactors(const TrainOptions& options, int64_t step);

}  // namespace circlet
