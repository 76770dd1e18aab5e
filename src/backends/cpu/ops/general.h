// What register.cc takes from the other files of this folder.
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
void RegisterResizes(KernelRegistry& registry);
void RegisterConv3D(KernelRegistry& registry);
void RegisterFourier(KernelRegistry& registry);
void RegisterSvdf(KernelRegistry& registry);

// Layer normalization, RMS normalization and GELU, written out in simpler operators.
std::optional<Group> MatchFormula(const BoundNode& node, const Planner& planner);
// softmax(q k * scale + mask) v, with the transposes around it.
std::optional<Group> MatchAttention(const BoundNode& node, const Planner& planner);

// Whether the node only gives its input another shape.
bool IsReshape(const BoundNode& node);

}  // namespace circlet::cpu::general
