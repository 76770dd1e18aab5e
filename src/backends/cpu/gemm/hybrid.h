// Products of float activations and integer weights.
#pragma once

#include "backends/cpu/machine/index.h"
#include "backends/cpu/planning/registry.h"
#include "ops/nn/weights.h"
#include "ops/nn/window.h"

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

// For Arithmetic::kHybrid. The first reads the weights where they lie; the others pack them.
bool SuitsMatrixVector(const Product& product);
void PlanMatrixVector(const Product& product, Planner& planner);
void PlanMatrixProduct(const Product& product, Planner& planner);
bool SuitsShortSums(const Product& product, Isa isa);
void PlanShortSums(const Product& product, Planner& planner);
void PlanConvolution(const BoundNode& node, const WeightedOperands& operands,
                     const WindowGeometry& geometry, Planner& planner);
void PlanDepthwise(const BoundNode& node, const WeightedOperands& operands,
                   const WindowGeometry& geometry, Planner& planner);
void PlanTransposeConv(const BoundNode& node, const WeightedOperands& operands, Planner& planner);

// For weights that have a scale for each block.
bool SuitsBlockwise(const Product& product);
void PlanBlockwise(const Product& product, Planner& planner);

}  // namespace circlet::cpu::hybrid
