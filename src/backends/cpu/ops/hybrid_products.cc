#include "backends/cpu/gemm/hybrid.h"
#include "ops/nn/matmul.h"

namespace circlet::cpu::hybrid {
namespace {

Support SupportsProduct(const BoundNode& node, Isa) {
  const std::optional<Product> product = ProductOf(node);
  return product && (SuitsMatrixVector(*product) || SuitsBlockwise(*product))
             ? Support::Yes()
             : Support::No("it has no kernel for these weights");
}

void BuildProduct(const BoundNode& node, Planner& planner) {
  const Product product = *ProductOf(node);
  SuitsBlockwise(product) ? PlanBlockwise(product, planner) : PlanMatrixVector(product, planner);
}

}  // namespace

void RegisterKernels(KernelRegistry& registry) {
  registry.Add<FullyConnected, BuildProduct>(DataType::kFloat32, SupportsProduct);
  registry.Add<BatchMatMul, BuildProduct>(DataType::kFloat32, SupportsProduct);
}

}  // namespace circlet::cpu::hybrid
