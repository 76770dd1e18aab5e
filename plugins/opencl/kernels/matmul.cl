// Two computed matrices. A work item has TILE_ROWS rows by LANES columns of the product.

#define ROW_TILES ((ROWS + TILE_ROWS - 1) / TILE_ROWS)
#define TURNED_COLUMN(unused, lane) right_load1(RIGHT_START + (column + lane) * DEPTH + k)
#if QUANTIZED
#define RESULT(x, lane) REQUANTIZE(x, MANTISSA, SHIFT)
#else
#define RESULT(x, lane) x
#endif

kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const uint i = get_global_id(0) * LANES;
  const int column = i % COLUMNS;
  const int top = i / COLUMNS % ROW_TILES * TILE_ROWS;
  const int batch = i / COLUMNS / ROW_TILES;
  VALUE sums[TILE_ROWS];
#pragma unroll
  for (int r = 0; r < TILE_ROWS; ++r) sums[r] = 0;
#pragma unroll 4
  for (int k = 0; k < DEPTH; ++k) {
#if RIGHT_TURNED
    const VALUE b = EACH(TURNED_COLUMN, b) - RIGHT_ZERO;
#else
    const VALUE b = LOAD(right, RIGHT_START + k * COLUMNS + column) - RIGHT_ZERO;
#endif
#pragma unroll
    for (int r = 0; r < TILE_ROWS; ++r) {
      const int row = min(top + r, ROWS - 1);
      const VALUE a = left_load1(LEFT_START + (LEFT_TURNED ? k * ROWS + row : row * DEPTH + k)) - INPUT_ZERO;
      sums[r] = MULTIPLY_ADD(a, b, sums[r]);
    }
  }
#pragma unroll
  for (int r = 0; r < TILE_ROWS; ++r) {
    if (top + r < ROWS) FINISH(EACH(RESULT, sums[r]), (batch * ROWS + top + r) * COLUMNS + column)
  }
}
