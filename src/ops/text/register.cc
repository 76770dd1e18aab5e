#include "ops/registry.h"
#include "ops/text/text.h"

namespace circlet {

void RegisterTextOps(OpRegistry& registry) { registry.Add<SkipGram, LshProjection>(); }

}  // namespace circlet
