// Loops that look bytes up in tables of 256 entries. An output may have the address of the input.
#pragma once

#include <cstdint>

#include "backends/cpu/kernels/int8_pointwise.h"
#include "backends/cpu/machine/dispatch.h"
#include "ops/fixed_point.h"

namespace circlet::cpu {

// A row of an 8-bit softmax. Its tables are indexed by the distance below the row's maximum.
struct SoftmaxRow {
  const uint8_t* data;
  Index count;
  uint8_t flip;  // Makes a value unsigned when it is xored in.
};

struct SoftmaxSum {
  uint8_t largest;  // As it is stored.
  int64_t sum;
};

// Softmax8's terms have 20 bits. There is a table for each of their bytes, the lowest first.
inline constexpr int kTermBytes = 3;

struct TableKernels {
  // `in` is operand a of the runs.
  void (*look_up)(const uint8_t* table, const uint8_t* in, uint8_t* out, const BinaryRuns& runs);
  SoftmaxSum (*sum_terms)(const SoftmaxRow& row, const uint8_t* terms);
  // Tabulates the row's 256 possible results, and looks each element up.
  void (*normalize)(const SoftmaxRow& row, uint8_t largest, const int32_t* exps,
                    Multiplier normalizer, uint8_t* out);
};

struct TableVariants {
  TableKernels plain;
  TableKernels vbmi;
};

inline const TableKernels& TableKernelsOf(Isa isa) {
  const TableVariants& variants = SimdKernels<TableVariants>(isa);
  return MayUse(isa, Feature::kAvx512Vbmi) ? variants.vbmi : variants.plain;
}

}  // namespace circlet::cpu
