// Depthwise convolutions and pools. A work item has LANES channels of RUN output pixels in a row,
// whose windows overlap, so that the compiler loads each sample and weight once.

#if defined(DEPTHWISE_CONV_2D)
#define RESULT WEIGHTED
#elif defined(MAX_POOL_2D)
#define RESULT(x, lane) BOUNDED(x)
#else
#define RESULT(x, lane) BOUNDED(average(x, counts[p]))
#endif

kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const uint i = get_global_id(0) * LANES;
  const int channel = i % CHANNELS;
  const uint first_pixel = i / CHANNELS * RUN;
  const int left = (int)(first_pixel % OUT_W) * STRIDE_W - PAD_LEFT;
  const int top = (int)(first_pixel / OUT_W % OUT_H) * STRIDE_H - PAD_TOP;
  const int image = first_pixel / OUT_W / OUT_H;
  VALUE totals[RUN];
  int counts[RUN];
#pragma unroll
  for (int p = 0; p < RUN; ++p) {
#ifdef MAX_POOL_2D
    totals[p] = LOWEST;
#else
    totals[p] = 0;
#endif
    counts[p] = 0;
  }
#if WINDOW_H * WINDOW_W <= 25
#pragma unroll
#endif
  for (int tap = 0; tap < WINDOW_H * WINDOW_W; ++tap) {
#pragma unroll
    for (int p = 0; p < RUN; ++p) {
      const int y = top + tap / WINDOW_W * DILATION_H;
      const int x = left + (p * STRIDE_W + tap % WINDOW_W * DILATION_W);
      // Loading in any case, and choosing afterwards, lets all the loads start at once.
      const bool inside = y >= 0 && y < IN_H && x >= 0 && x < IN_W;
      const int pixel = inside ? (image * IN_H + y) * IN_W + x : 0;
      const VALUE sample = LOAD(input, pixel * (CHANNELS / MULTIPLIER) + channel / MULTIPLIER);
#if defined(DEPTHWISE_CONV_2D)
      const VALUE next = MULTIPLY_ADD(sample - INPUT_ZERO, LOAD(weights, tap * CHANNELS + channel), totals[p]);
#elif defined(MAX_POOL_2D)
      const VALUE next = LARGER(sample, totals[p]);
#else
      const VALUE next = totals[p] + sample;
#endif
      if (inside) totals[p] = next;
      counts[p] += inside;
    }
  }
#pragma unroll
  for (int p = 0; p < RUN; ++p) FINISH(EACH(RESULT, totals[p]), (first_pixel + p) * CHANNELS + channel)
}
