// A TRANSPOSE_CONV with integer weights, as an ordinary convolution and a copy.
//
// With stride s, the outputs fall into s x s phases, each of which sees every s-th tap. A
// convolution with a window of ceil(size / s) makes one "cell" of all the phases for each
// position, and a second step lays the cells out as the image.
#pragma once

#include "backend_api/backend.h"
#include "backends/cpu/gemm/packed_filter.h"

namespace circlet::cpu {

Support SupportsCells(const BoundNode& node);

struct Cells {
  explicit Cells(const BoundNode& node);

  // The weights of the cells' convolution, as FilterSource::Of takes them.
  AlignedArray<uint8_t> Weights(const uint8_t* stored, uint8_t zero) const;

  WindowGeometry image;
  ImageWindow window;
  Index columns;  // By y phase, x phase and channel.
};

// Adds both steps. `convolve` gives the first, which writes the cells to its argument.
void PlanCells(const BoundNode& node, const Cells& cells, PlanBuilder& builder,
               FunctionRef<StepFunction(Buffer cells)> convolve);

}  // namespace circlet::cpu
