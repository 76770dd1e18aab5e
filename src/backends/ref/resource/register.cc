#include "backends/ref/registry.h"
#include "backends/ref/resource/kernels.h"
#include "ops/tensor/moved.h"

namespace circlet::ref {

void RegisterResourceKernels(KernelRegistry& registry) {
  constexpr TypeSet kHandleTypes = {DataType::kResource, DataType::kInt32};
  registry.Add<VarHandle, BuildVarHandle>(kHandleTypes);
  registry.Add<ReadVariable, BuildReadVariable>(kPlainOrString);
  registry.Add<AssignVariable, BuildAssignVariable>(kPlainOrString);
  registry.Add<Hashtable, BuildHashtable>(kHandleTypes);
  registry.Add<HashtableImport, BuildHashtableImport>(kTableKeyTypes);
  registry.Add<HashtableFind, BuildHashtableFind>(kTableKeyTypes);
  registry.Add<HashtableSize, BuildHashtableSize>(DataType::kInt64);
}

}  // namespace circlet::ref
