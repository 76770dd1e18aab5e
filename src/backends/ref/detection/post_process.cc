#include "backend_api/detector.h"
#include "backends/ref/dispatch.h"
#include "backends/ref/math/arithmetic.h"
#include "backends/ref/registry.h"

namespace circlet::ref {
namespace {

template <typename T>
void FindMaxima(const void* data, int64_t rows, int64_t stride, int64_t cols, float* maxima) {
  for (int64_t row = 0; row < rows; ++row) {
    const T* values = static_cast<const T*>(data) + row * stride;
    T largest = values[0];
    for (int64_t i = 1; i < cols; ++i) largest = kLarger(values[i], largest);
    maxima[row] = largest;
  }
}

void BuildDetectionPostProcess(const DetectionPostProcess& op, const BoundNode& node,
                               PlanBuilder& builder) {
  Dispatch<float, uint8_t, int8_t>(node.Input(1).dtype, [&]<typename T>(T) {
    AddDetectorStep(op, node, FindMaxima<T>, builder);
  });
}

}  // namespace

void RegisterPostProcessKernels(KernelRegistry& registry) {
  registry.Add<DetectionPostProcess, BuildDetectionPostProcess>(DetectionPostProcess::kTypes);
}

}  // namespace circlet::ref
