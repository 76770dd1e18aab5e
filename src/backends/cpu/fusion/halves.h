// Fast precision on processors that compute on float16.
#pragma once

#include <deque>
#include <vector>

#include "backends/cpu/layers/layer.h"
#include "base/function.h"

namespace circlet::cpu {

// Makes layers compute on float16 where they are estimated to gain by it, and adds layers that
// convert at the borders. The images between them are new operands, kept in `images`, which no
// other step knows. `cycles` estimates a layer.
void ComputeInHalves(std::vector<Layer>& layers, Isa isa, std::deque<Operand>& images,
                     FunctionRef<double(const Layer&)> cycles);

}  // namespace circlet::cpu
