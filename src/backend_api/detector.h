#pragma once

// The step for TFLite_Detection_PostProcess, for any back end on the host. Nearly all its time goes
// into finding each anchor's best score, which is the part that a back end supplies.

#include <cstdint>

#include "backend_api/plan_builder.h"
#include "ops/detection/detection.h"

namespace circlet {

// The largest stored value, or NaN, of the first `cols` in each of `rows` that are `stride` apart.
using RowMaxima = void (*)(const void* data, int64_t rows, int64_t stride, int64_t cols,
                           float* maxima);

// `row_maxima` is for the type of the node's scores.
void AddDetectorStep(const DetectionPostProcess& op, const BoundNode& node, RowMaxima row_maxima,
                     PlanBuilder& builder);

}  // namespace circlet
