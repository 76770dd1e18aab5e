#pragma once

#include <cstddef>
#include <vector>

#include "backends/cpu/kernels/copy.h"
#include "backends/cpu/machine/isa.h"
#include "ops/tensor/strided_copy.h"

namespace circlet::cpu::general {

// A StridedCopy, arranged for the kernels: runs of neighbours become single items, and the two
// loops that read and write neighbours go innermost.
class Copier {
 public:
  Copier(Isa isa, const StridedCopy& copy, Index element_size);

  Index bytes() const { return bytes_; }

  // Copies one of `parts` pieces, which together are the whole.
  void Run(const std::byte* source, std::byte* target, Index part = 0, Index parts = 1) const;

 private:
  void RunLoops(const CopyLoop* loop, const CopyLoop* end, const Plane& plane,
                const std::byte* source, std::byte* target) const;

  const CopyKernels* kernels_;
  Index source_offset_;
  Index target_offset_;
  Index size_;
  Index bytes_;
  std::vector<CopyLoop> loops_;  // Outermost first; at least two.
};

}  // namespace circlet::cpu::general
