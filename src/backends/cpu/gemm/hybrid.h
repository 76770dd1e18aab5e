// Products of float activations and integer weights.
#pragma once

#include <optional>

#include "backends/cpu/machine/index.h"
#include "backends/cpu/planning/registry.h"
#include "ops/nn/weights.h"

namespace circlet::cpu::hybrid {

void RegisterKernels(KernelRegistry& registry);

// FULLY_CONNECTED, or a BATCH_MATMUL with one matrix of weights.
struct Product {
  const BoundNode& node;
  WeightedOperands operands;
  Index rows;
  Index depth;
  Index columns;
  bool column_major;  // Whether each column's weights are adjacent.
};

// Of a FULLY_CONNECTED or a BATCH_MATMUL, if it is one.
std::optional<Product> ProductOf(const BoundNode& node);
// Whether such a node is faster in a step of its own than as a layer.
bool HasOwnStep(const BoundNode& node);

// A dynamic-range product that reads the weights where they lie.
bool SuitsMatrixVector(const Product& product);
void PlanMatrixVector(const Product& product, Planner& planner);

// For weights that have a scale for each block.
bool SuitsBlockwise(const Product& product);
void PlanBlockwise(const Product& product, Planner& planner);

}  // namespace circlet::cpu::hybrid
