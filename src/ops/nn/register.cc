#include "ops/registry.h"

namespace circlet {

void RegisterNnOps(OpRegistry& /*registry*/) {}

}  // namespace circlet
