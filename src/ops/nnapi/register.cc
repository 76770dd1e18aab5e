#include "ops/nnapi/regions.h"
#include "ops/registry.h"

namespace circlet {

void RegisterNnapiOps(OpRegistry& registry) {
  registry.Add<RoiAlign, RoiPooling, HeatmapMaxKeypoint, BoxTransform, BoxWithNmsLimit,
               GenerateProposals, BatchedDetection>();
}

}  // namespace circlet
