#include "ops/control/control_flow.h"
#include "ops/registry.h"

namespace circlet {

void RegisterControlOps(OpRegistry& registry) {
  registry.Add<If, Case, While, CallOnce, Call, Composite>();
}

}  // namespace circlet
