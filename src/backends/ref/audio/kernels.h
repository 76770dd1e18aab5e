#pragma once

#include "backend_api/plan_builder.h"
#include "ops/audio/spectrum.h"

namespace circlet::ref {

void BuildRfft2D(const BoundNode& node, PlanBuilder& builder);
void BuildAudioSpectrogram(const AudioSpectrogram& op, const BoundNode& node, PlanBuilder& builder);
void BuildMfcc(const Mfcc& op, const BoundNode& node, PlanBuilder& builder);

}  // namespace circlet::ref
