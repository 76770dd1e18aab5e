#include "ops/registry.h"

namespace circlet {

void RegisterTensorOps(OpRegistry& /*registry*/) {}

}  // namespace circlet
