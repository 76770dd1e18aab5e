#include "ops/registry.h"

namespace circlet {

void RegisterMathOps(OpRegistry& /*registry*/) {}

}  // namespace circlet
