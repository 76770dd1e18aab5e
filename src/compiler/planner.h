#pragma once

#include <memory>

#include "compiler/frame.h"
#include "compiler/plan.h"
#include "compiler/workspace.h"

namespace circlet {

// Whether the tensors that enter a segment hold their values yet, or only their shapes.
enum class Knowledge { kShapes, kValues };

// Plans the segment that starts at position `begin`, for the tensors that the frame holds now.
// Null if its first node needs a value, and only shapes are known.
std::unique_ptr<Plan> PlanSegment(Workspace& workspace, Frame& frame, size_t begin,
                                  Knowledge knowledge);

}  // namespace circlet
