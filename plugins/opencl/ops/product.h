#pragma once

// Convolutions and fully connected layers on a packed matrix: those with compressed weights, those
// with very few rows, and those that the device's matrix or dot-product instructions can take.

#include "ops/weights.h"

namespace circlet::opencl {

bool SuitsPackedMatrix(const Weighted& operands, const Settings& settings);
void PlanPackedProduct(const Weighted& operands, Builder& builder);

// Whether all that reads the norm's output can apply the norm itself, at no cost.
bool ReadersNormalize(const Node& rms_norm);

}  // namespace circlet::opencl
