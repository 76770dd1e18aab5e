#pragma once

#include "graph/tensor_type.h"

namespace circlet::cpu::integer {

// One kernel, or one table of them, for each of kQuantizedTypes.
template <typename Kernel>
struct ByType {
  Kernel int8, uint8, int16;

  const Kernel& operator[](DataType type) const {
    return type == DataType::kInt8 ? int8 : type == DataType::kUint8 ? uint8 : int16;
  }
};

}  // namespace circlet::cpu::integer
