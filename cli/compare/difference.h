#pragma once

#include <cstdint>
#include <span>

#include "common/arrays.h"

namespace circlet::cli {

struct Difference {
  // The norm of the difference over that of the baseline. Infinite if only one side has a NaN or an
  // infinity somewhere, or the baseline alone is all zeros.
  double relative_error = 0;
  int64_t differing = 0;  // Values that are not equal. Two NaNs are.
  double max_error = 0;
  // Where that is, in row order, and the two values there.
  int64_t worst = 0;
  double baseline = 0;
  double candidate = 0;
};

// The two are equally long.
Difference DifferenceOf(const Array& expected, const TensorInfo& expected_info, const Array& actual,
                        const TensorInfo& actual_info);

}  // namespace circlet::cli
