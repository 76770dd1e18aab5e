#include "ops/registry.h"
#include "ops/resource/hashtable.h"
#include "ops/resource/variable.h"

namespace circlet {

void RegisterResourceOps(OpRegistry& registry) {
  registry.Add<VarHandle, ReadVariable, AssignVariable>();
  registry.Add<Hashtable, HashtableImport, HashtableFind, HashtableSize>();
}

}  // namespace circlet
