#include "backends/cpu/kernels/micro_kernels.h"

#include "backends/cpu/machine/dispatch.h"

namespace circlet::cpu {

std::array<std::span<const MicroKernel>, 2> BuiltMicroKernels(Isa isa) {
  return {SimdKernels<FloatMicroKernels>(isa).rows, DotKernels<Int8MicroKernels>(isa).rows};
}

const MicroKernel* FindMicroKernel(Isa isa, FunctionRef<bool(const MicroKernel&)> suits) {
  for (const auto rows : BuiltMicroKernels(isa)) {
    for (const MicroKernel& row : rows) {
      if (MayUse(isa, row.features) && suits(row)) return &row;
    }
  }
  return nullptr;
}

const MicroKernel* FindMicroKernel(Isa isa, DataType input, DataType weights) {
  return FindMicroKernel(
      isa, [&](const MicroKernel& row) { return row.input == input && row.weights == weights; });
}

std::vector<const MicroKernel*> MicroKernels(Isa isa) {
  std::vector<const MicroKernel*> all;
  FindMicroKernel(isa, [&](const MicroKernel& row) {
    all.push_back(&row);
    return false;
  });
  return all;
}

}  // namespace circlet::cpu
