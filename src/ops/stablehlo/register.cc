#include "ops/registry.h"
#include "ops/stablehlo/gather_scatter.h"
#include "ops/stablehlo/reduce_window.h"

namespace circlet {

void RegisterStablehloOps(OpRegistry& registry) {
  registry.Add<StablehloGather, StablehloScatter, StablehloReduceWindow, ReduceWindow>();
}

}  // namespace circlet
