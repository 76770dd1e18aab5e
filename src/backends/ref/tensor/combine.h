#pragma once

// Folding values into an accumulator, for the operators that scatter or reduce. Types are handled
// here alone, a row at a time, so that those operators' own loops only count elements.

#include <cstddef>
#include <cstdint>

#include "circlet/data_type.h"
#include "ops/tensor/combiner.h"

namespace circlet::ref {

// Sets target[i] = combiner(target[i], source[i * source_stride]) for each i below count.
// Integers wrap. For bool, add and maximum are "or", and multiply and minimum are "and".
using CombineRow = void (*)(std::byte* target, const std::byte* source, int64_t source_stride,
                            int64_t count);

CombineRow SelectCombineRow(Combiner combiner, DataType type);

}  // namespace circlet::ref
