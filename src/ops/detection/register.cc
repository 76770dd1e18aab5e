#include "ops/detection/detection.h"
#include "ops/registry.h"

namespace circlet {

void RegisterDetectionOps(OpRegistry& registry) {
  registry.Add<DetectionPostProcess, NonMaxSuppressionV4, NonMaxSuppressionV5>();
}

}  // namespace circlet
