// The one list of GEMM micro-kernels. Dispatch, tests and benchmarks all read it, so a row that is
// added to float_gemm.simd.cc or int8_gemm.dot.cc is chosen, tested and timed with no more work.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "backends/cpu/kernels/float_gemm.h"
#include "backends/cpu/kernels/int8_gemm.h"
#include "backends/cpu/machine/isa.h"
#include "base/function.h"
#include "circlet/data_type.h"

namespace circlet::cpu {

struct MicroKernel {
  std::string_view name;
  Features features = 0;  // What it needs beyond its instruction set's.
  DataType input;         // As it is multiplied; kInt8 stands for either sign.
  DataType weights;       // As they are packed.
  std::variant<f32::FloatLoops, Int8Loops> loops;

  const f32::FloatLoops& floats() const { return std::get<f32::FloatLoops>(loops); }
  const Int8Loops& bytes() const { return std::get<Int8Loops>(loops); }
};

// The tables of those two files. Where two rows would do, the first is the faster.
struct FloatMicroKernels {
  std::span<const MicroKernel> rows;
};
struct Int8MicroKernels {
  std::span<const MicroKernel> rows;
};

// All that were built for `isa`, whatever this processor has.
std::array<std::span<const MicroKernel>, 2> BuiltMicroKernels(Isa isa);

// All that this processor can run within `isa`.
std::vector<const MicroKernel*> MicroKernels(Isa isa);

// The first of those that `suits`, or null.
const MicroKernel* FindMicroKernel(Isa isa, FunctionRef<bool(const MicroKernel&)> suits);
const MicroKernel* FindMicroKernel(Isa isa, DataType input, DataType weights);

}  // namespace circlet::cpu
