#include "backends/cpu/gemm/matrix_vector.h"
#include "backends/cpu/ops/general.h"
#include "backends/cpu/ops/gradient.h"
#include "backends/cpu/ops/transformer.h"

namespace circlet::cpu {

void RegisterGeneralPatterns(KernelRegistry& registry) { RegisterBlockProducts(registry); }

void RegisterGeneralKernels(KernelRegistry& registry) {
  hybrid::RegisterMatrixVector(registry);
  general::RegisterMovement(registry);
  general::RegisterGathers(registry);
  general::RegisterElementwise(registry);
  general::RegisterReductions(registry);
  general::RegisterArgExtremes(registry);
  general::RegisterLstms(registry);
  general::RegisterNormalizations(registry);
  general::RegisterConv3D(registry);
  general::RegisterConv3DTranspose(registry);
  general::RegisterConversions(registry);
  general::RegisterCumsum(registry);
  general::RegisterSelection(registry);
  general::RegisterFourier(registry);
  general::RegisterSvdf(registry);
  general::RegisterAttention(registry);
  general::RegisterGradients(registry);
  RegisterCachedAttention(registry);
  RegisterRotaryAndGate(registry);
}

}  // namespace circlet::cpu
