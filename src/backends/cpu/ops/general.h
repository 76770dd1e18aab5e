// What register_general.cc takes from the other files of this folder.
#pragma once

#include "backends/cpu/planning/registry.h"

namespace circlet::cpu::general {

void RegisterMovement(KernelRegistry& registry);
void RegisterGathers(KernelRegistry& registry);
void RegisterElementwise(KernelRegistry& registry);
void RegisterReductions(KernelRegistry& registry);
void RegisterArgExtremes(KernelRegistry& registry);
void RegisterLstms(KernelRegistry& registry);
void RegisterNormalizations(KernelRegistry& registry);
void RegisterConv3D(KernelRegistry& registry);
void RegisterConv3DTranspose(KernelRegistry& registry);
void RegisterConversions(KernelRegistry& registry);
void RegisterCumsum(KernelRegistry& registry);
void RegisterSelection(KernelRegistry& registry);
void RegisterFourier(KernelRegistry& registry);
void RegisterSvdf(KernelRegistry& registry);
void RegisterAttention(KernelRegistry& registry);

}  // namespace circlet::cpu::general
