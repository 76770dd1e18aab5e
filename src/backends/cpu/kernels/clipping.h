// Exact products of bytes on x86 without VNNI.
//
// pmaddubsw takes a third fewer instructions than multiplying words, but saturates when two
// neighbouring inputs add up to more than 256. After a ReLU that is rare. So those few inputs are
// clipped to 128 once they are staged, and what was cut off is multiplied separately. Input that is
// large everywhere still gives exact sums, in about twice the time.
#pragma once

#include <cstdint>

#include "backends/cpu/kernels/int8_gemm.h"

namespace circlet::cpu {

// What was cut from one group of staged inputs.
struct Excess {
  int32_t offset;  // Of the group, in bytes.
  uint8_t bytes[4];
};

// The excesses [begin, end) lie in one segment of a row.
struct ExcessRun {
  int32_t row;
  int32_t begin;
  int32_t end;
  int32_t origin;  // An offset less this is 4 times the index of the group in its row.
};

struct ClippingKernels {
  // Clips `bytes` staged inputs, and returns how many excesses it listed.
  int (*clip)(uint8_t* staged, int bytes, Excess* excesses);
  // Adds the products of the runs up to row `end_row` to sums that start at `first_row`, and
  // returns the first run that it left.
  const ExcessRun* (*add_excess)(const ExcessRun* runs, const Excess* excesses,
                                 const WeightPanel& panel, int first_row, int end_row,
                                 int32_t* sums);
};

// Lists the runs row by row, and then one whose row is beyond all. `cursors` has room for an entry
// for each segment, and `excesses` for one more.
void ListExcessRuns(const PatchRows& rows, Excess* excesses, int count, int32_t* cursors,
                    ExcessRun* runs);

}  // namespace circlet::cpu
