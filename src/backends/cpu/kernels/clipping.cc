#include "backends/cpu/kernels/clipping.h"

#include <algorithm>

namespace circlet::cpu {

void ListExcessRuns(const PatchRows& rows, Excess* excesses, int count, int32_t* cursors,
                    ExcessRun* runs) {
  const int segment_bytes = rows.segment_groups * 4;
  excesses[count].offset = INT32_MAX;
  std::fill_n(cursors, rows.segments, 0);
  // Rows and excesses are both in the order of their offsets, so a segment's cursor only advances.
  for (int row = 0; count > 0 && row < rows.rows; ++row) {
    for (int segment = 0; segment < rows.segments; ++segment) {
      const int32_t start = rows.row_offsets[row] + rows.segment_offsets[segment];
      int32_t& begin = cursors[segment];
      while (excesses[begin].offset < start) ++begin;
      int32_t end = begin;
      while (excesses[end].offset < start + segment_bytes) ++end;
      if (end > begin) *runs++ = {row, begin, end, start - segment * segment_bytes};
    }
  }
  runs->row = INT32_MAX;
}

}  // namespace circlet::cpu
