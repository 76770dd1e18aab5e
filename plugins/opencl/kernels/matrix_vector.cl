// Packed matrices times a few rows, which takes as long as reading the weights does. A work group
// has 8 channels, and its teams of 32 items take a matrix's blocks in turn. With NORMALIZED, the
// rows go through an RMS norm on the way.
//
// MATRICES(f) is f(lane, matrix) for each of up to 3 layers that share the rows, since one start
// for all is quicker. A float4 has their sums in those lanes, and the rows' squares in the last.

kernel __attribute__((reqd_work_group_size(32 * TEAMS, 1, 1)))
void run(PARAMETERS) {
  BIND_BUFFERS
  const int item = get_local_id(0);
  const int row = get_group_id(0) * 8 + item / 4 % 8;
  float4 sums[PIXELS];
#pragma unroll
  for (int p = 0; p < PIXELS; ++p) sums[p] = 0;
#pragma unroll 8
  for (int turn = 0; turn < CEIL_DIV(STEPS, TEAMS); ++turn) {
    // Loading in any case lets all the loads start at once.
    const int wanted = (turn * TEAMS + item / 32) * 32 + item % 4 * 8;
    const int k = min(wanted, MATRIX_DEPTH - 8);
#define FETCH(lane, matrix) const float8 w##lane = matrix_at(matrix, min(row, matrix##_ROWS - 1), k);
    MATRICES(FETCH)
#pragma unroll
    for (int p = 0; p < PIXELS; ++p) {
      float4 low = input_load4(p * MATRIX_DEPTH + k), high = input_load4(p * MATRIX_DEPTH + k + 4);
      float4 next = sums[p];
#if NORMALIZED
      next.s3 = dot_add(high, high, dot_add(low, low, next.s3));
      low *= gain_load4(k);
      high *= gain_load4(k + 4);
#endif
#define ADD_PRODUCTS(lane, matrix) next.s##lane = dot_add(high, w##lane.hi, dot_add(low, w##lane.lo, next.s##lane));
      MATRICES(ADD_PRODUCTS)
      if (wanted == k) sums[p] = next;
    }
  }

  local float4 parts[PIXELS][32 * TEAMS];
#pragma unroll
  for (int p = 0; p < PIXELS; ++p) parts[p][item] = sums[p];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int pixel = item / 8, channel = get_group_id(0) * 8 + item % 8;
  if (pixel >= PIXELS) return;
  float4 sum = 0;
#pragma unroll
  for (int i = 0; i < 4 * TEAMS; ++i) sum += parts[pixel][i / 4 * 32 + item % 8 * 4 + i % 4];
#if NORMALIZED
  sum /= sqrt(sum.s3 / MATRIX_DEPTH + EPSILON);
#endif
  STORE_SIBLINGS
  if (channel < CHANNELS) FINISH(WEIGHTED(sum.s0, 0), pixel * CHANNELS + channel)
}
