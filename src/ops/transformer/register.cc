#include "ops/registry.h"
#include "ops/transformer/transformer.h"

namespace circlet {

void RegisterTransformerOps(OpRegistry& registry) {
  registry.Add<Rotary, GatedProduct, CachedAttention>();
}

}  // namespace circlet
