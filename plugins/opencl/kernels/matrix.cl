// Reads weights that BindMatrix packed: a row of MATRIX_DEPTH values for each output channel, in
// blocks of 8 rows by 32 values, so that 32 work items read one block at 8 values each.

#define STEPS CEIL_DIV(MATRIX_DEPTH, 32)
// In units of 8 values.
#define MATRIX_PLACE(row, k) ((((row) >> 3) * STEPS + ((k) >> 5)) * 32 + ((row) & 7) * 4 + (((k) >> 3) & 3))
#define MATRIX_AS(type, matrix, row, k) ((global const type*)matrix)[MATRIX_PLACE(row, k)]

#if WEIGHT_BITS == 32
#define matrix_at(matrix, row, k) MATRIX_AS(float8, matrix, row, k)
#elif WEIGHT_BITS == 16
#define matrix_at(matrix, row, k) vloada_half8(MATRIX_PLACE(row, k), (global const half*)matrix)
#else

#if WEIGHT_BITS == 8
#define CODES(matrix, row, k) convert_float8(as_char8(MATRIX_AS(uint2, matrix, row, k)))
#else
static float8 from_nibbles(int word) {
  return convert_float8((int8)word << (int8)(28, 24, 20, 16, 12, 8, 4, 0) >> 28);
}
#define CODES(matrix, row, k) from_nibbles(MATRIX_AS(int, matrix, row, k))
#endif

// Each SCALE_RUN values of a row, or with 0 all of them, share a scale and, with OFFSETS, an offset.
#define SCALES(type, matrix) ((global const type*)(matrix + matrix##_SCALES))
#if SCALE_RUN == 0
#define SCALE_PLACE(row, k) (row)
#else
#define SCALE_PLACE(row, k) ((((row) >> 3) * CEIL_DIV(STEPS * 32, SCALE_RUN) + (uint)(k) / SCALE_RUN) * 8 + ((row) & 7))
#endif
#if OFFSETS
static float8 decode(float8 codes, float2 factors) { return codes * factors.x + factors.y; }
#define matrix_at(matrix, row, k) decode(CODES(matrix, row, k), SCALES(float2, matrix)[SCALE_PLACE(row, k)])
#else
#define matrix_at(matrix, row, k) (CODES(matrix, row, k) * SCALES(float, matrix)[SCALE_PLACE(row, k)])
#endif
#endif
