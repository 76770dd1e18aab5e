// softmax(query key^T * SCALE + mask) value. A work group of GROUP items answers TILE queries of
// one head, taking GROUP keys at a time, so the scores never reach global memory. `starts` has, for
// each head, where its query, key, value, mask and output matrices begin.

#define PARTS (GROUP / VALUE_DEPTH)  // Teams that each sum some of the values.
#define FOR_TILE _Pragma("unroll") for (int q = 0; q < TILE; ++q)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void run(PARAMETERS) {
  BIND_BUFFERS
  const int item = get_local_id(0);
  global const int* start = starts + 5 * get_global_id(1);
  const int first_query = get_group_id(0) * TILE;
  local float queries[DEPTH][TILE], weights[GROUP][TILE], most[TILE][GROUP / TILE];
  local float largest[TILE], shrink[TILE], part_totals[PARTS][TILE];

  for (int i = item; i < DEPTH * TILE; i += GROUP) {
    queries[i % DEPTH][i / DEPTH] = query_load1(start[0] + min(first_query + i / DEPTH, QUERIES - 1) * QUERY_ROW + i % DEPTH);
  }
  if (item < TILE) largest[item] = -INFINITY;
  const int column = item % VALUE_DEPTH, part = item / VALUE_DEPTH;
  float sums[TILE], totals[TILE];
  FOR_TILE sums[q] = totals[q] = 0;

  for (int base = 0; base < KEYS; base += GROUP) {
    barrier(CLK_LOCAL_MEM_FENCE);
    const int at = min(base + item, KEYS - 1);
    float scores[TILE];
    FOR_TILE scores[q] = 0;
#pragma unroll 8
    for (int i = 0; i < DEPTH; ++i) {
      const float k = key_load1(start[1] + at * KEY_ROW + i * KEY_COLUMN);
      FOR_TILE scores[q] = FMA(queries[i][q], k, scores[q]);
    }
    FOR_TILE {
      scores[q] *= SCALE;
#if MASKED
      scores[q] += mask_load1(start[3] + min(first_query + q, QUERIES - 1) * MASK_ROW + at);
#endif
      weights[item][q] = scores[q];
    }

    // Everything so far is kept relative to each query's largest score.
    barrier(CLK_LOCAL_MEM_FENCE);
    float top = -INFINITY;
    for (int i = 0; i < TILE; ++i) top = fmax(top, weights[i * (GROUP / TILE) + item / TILE][item % TILE]);
    most[item % TILE][item / TILE] = top;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < TILE) {
      top = fmax(largest[item], -FLT_MAX);
      for (int i = 0; i < GROUP / TILE; ++i) top = fmax(top, most[item][i]);
      shrink[item] = exp(largest[item] - top);
      largest[item] = top;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_TILE {
      weights[item][q] = exp(scores[q] - largest[q]);
      sums[q] *= shrink[q];
      totals[q] *= shrink[q];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int count = part < PARTS ? min(GROUP, KEYS - base) : 0;
#pragma unroll 4
    for (int j = part; j < count; j += PARTS) {
      const float v = value_load1(start[2] + (base + j) * VALUE_ROW + column * VALUE_COLUMN);
      FOR_TILE {
        sums[q] = FMA(weights[j][q], v, sums[q]);
        totals[q] += weights[j][q];
      }
    }
  }

  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_TILE {
    weights[item][q] = sums[q];
    if (column == 0 && part < PARTS) part_totals[part][q] = totals[q];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int q = part; part < PARTS && q < min(TILE, QUERIES - first_query); q += PARTS) {
    float sum = 0, total = 0;
    for (int other = 0; other < PARTS; ++other) {
      sum += weights[other * VALUE_DEPTH + column][q];
      total += part_totals[other][q];
    }
    output_store1(start[4] + (first_query + q) * OUTPUT_ROW + column, sum / total);
  }
}
