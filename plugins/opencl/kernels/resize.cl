// `neighbors` has two input positions for each output row and then each output column, and
// `weights` the share of the second.
kernel void run(PARAMETERS) {
  BIND_BUFFERS
  const int i = get_global_id(0);
  if (i >= ITEMS) return;
  const int column = OUT_H + i / CHANNELS % OUT_W;
  const int row = i / CHANNELS / OUT_W % OUT_H;
  const int image = i / CHANNELS / OUT_W / OUT_H;
#define PIXEL(lower, right) \
  input_load1(((image * IN_H + neighbors[2 * row + lower]) * IN_W + neighbors[2 * column + right]) * CHANNELS + i % CHANNELS)
#define BLEND(one)                                                                  \
  (PIXEL(0, 0) * (one - dy) * (one - dx) + PIXEL(1, 0) * dy * (one - dx) + \
   PIXEL(0, 1) * (one - dy) * dx + PIXEL(1, 1) * dy * dx)
#if !BILINEAR
  FINISH(PIXEL(0, 0), i)
#elif FIXED_POINT
  const int dy = (int)(weights[row] * 1024);
  const int dx = (int)(weights[column] * 1024);
  FINISH(average(BLEND(1024), 1024 * 1024), i)
#else
  const float dy = weights[row];
  const float dx = weights[column];
  FINISH((VALUE)(QUANTIZED ? BLEND(1) + 0.5f : BLEND(1)), i)
#endif
}
