#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "circlet/session.h"

namespace circlet {

// Resizes a session for arrays that a user gave, where a shape that is merely wrong must not pass
// for a request. A size may differ from the one in `expected` only if
//   - its shape_signature leaves it open, or
//   - it is the first, and every output's first size then grows by the same factor: a batch.
// Otherwise it throws kInvalidArgument, naming the input and both shapes.
void FitInputs(Session& session, std::span<const TensorInfo> expected,
               std::span<const std::vector<int64_t>> shapes);

}  // namespace circlet
