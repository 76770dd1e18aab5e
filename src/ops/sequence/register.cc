#include "ops/registry.h"

namespace circlet {

void RegisterSequenceOps(OpRegistry& /*registry*/) {}

}  // namespace circlet
