#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "backends/cpu/gemm/float_filter.h"
#include "backends/cpu/layers/float_stage.h"

namespace circlet::cpu::f32 {

// A stage whose weights are those of one packing, which also has a Pack that takes floats.
template <typename Packing, typename Base = FloatStage>
class PackingStage : public Base {
 public:
  void Pack(const float* filter, const float* bias, float* packed) const final {
    filter_.Pack(filter, bias, packed);
  }
  std::span<const std::byte> Store(WeightStore& store, const Operand& filter,
                                   const Operand* bias) const final {
    return store.Pack(filter_, {&filter, bias});
  }

 protected:
  template <typename... Arguments>
  explicit PackingStage(const Packing& filter, Arguments&&... arguments)
      : Base(std::forward<Arguments>(arguments)...), filter_(filter) {}

  const Packing filter_;
};

}  // namespace circlet::cpu::f32
