// Depthwise convolutions and pools. A work item has LANES channels of one output pixel.
kernel void run(PARAMETERS) {
  BIND_BUFFERS
  if (get_global_id(0) >= ITEMS) return;
  const uint i = get_global_id(0) * LANES;
  const int channel = i % CHANNELS;
  const int left = (int)(i / CHANNELS % OUT_W) * STRIDE_W - PAD_LEFT;
  const int top = (int)(i / CHANNELS / OUT_W % OUT_H) * STRIDE_H - PAD_TOP;
  const int image = i / CHANNELS / OUT_W / OUT_H;
#ifdef MAX_POOL_2D
  VALUE total = LOWEST;
#else
  VALUE total = 0;
#endif
  int count = 0;
#if WINDOW_H * WINDOW_W <= 25
#pragma unroll
#endif
  for (int tap = 0; tap < WINDOW_H * WINDOW_W; ++tap) {
    const int y = top + tap / WINDOW_W * DILATION_H;
    const int x = left + tap % WINDOW_W * DILATION_W;
    // Loading in any case, and choosing afterwards, lets all the loads start at once.
    const bool inside = y >= 0 && y < IN_H && x >= 0 && x < IN_W;
    const int pixel = inside ? (image * IN_H + y) * IN_W + x : 0;
    const VALUE sample = LOAD(input, pixel * (CHANNELS / MULTIPLIER) + channel / MULTIPLIER);
#if defined(DEPTHWISE_CONV_2D)
    const VALUE next = MULTIPLY_ADD(sample - INPUT_ZERO, LOAD(weights, tap * CHANNELS + channel), total);
#elif defined(MAX_POOL_2D)
    const VALUE next = LARGER(sample, total);
#else
    const VALUE next = total + sample;
#endif
    if (inside) total = next;
    count += inside;
  }
#if defined(DEPTHWISE_CONV_2D)
#define RESULT WEIGHTED
#elif defined(MAX_POOL_2D)
#define RESULT(x, lane) BOUNDED(x)
#else
#define RESULT(x, lane) BOUNDED(average(x, count))
#endif
  FINISH(EACH(RESULT, total), i)
}
