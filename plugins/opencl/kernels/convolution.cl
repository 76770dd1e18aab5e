// A convolution as the product of PIXELS windows with the weights, whose rows have GROUP_PITCH
// columns for each of GROUPS groups of channels.
// A work item sums TILE_PIXELS pixels by TILE_QUADS groups of four channels in registers.
// Late layers have too few outputs to fill a GPU, so the work items along dimension 2 divide the
// input channels among them, and add their parts up through local memory. Operands come straight
// from the cache, since Mali's local memory is no faster.

#define QUAD JOIN(SCALAR, 4)
#define TILE (TILE_PIXELS * TILE_QUADS)
#define PITCH (GROUPS * GROUP_PITCH)
#define GROUP_CHANNELS (CHANNELS / GROUPS)
#define TAPS (POINTWISE ? 1 : WINDOW_H * WINDOW_W)

#if POINTWISE
#define WINDOW_H 1
#define WINDOW_W 1
static int source_pixel(Sizes sizes, int pixel, int tap) { return pixel; }
#else
// Along one axis, the input position under a tap. Negative if there is none.
static int source(int position, int tap, int stride, int dilation, int pad, int size) {
#if TRANSPOSED
  const int spread = position + pad - tap;
  const int found = spread % stride == 0 ? spread / stride : -1;
#else
  const int found = position * stride - pad + tap * dilation;
#endif
  return found < size ? found : -1;
}

static int source_pixel(Sizes sizes, uint pixel, int tap) {
  const int x = source(pixel % OUT_W, tap % WINDOW_W, STRIDE_W, DILATION_W, PAD_LEFT, IN_W);
  const int y = source(pixel / OUT_W % OUT_H, tap / WINDOW_W, STRIDE_H, DILATION_H, PAD_TOP, IN_H);
  return (x | y) < 0 ? -1 : ((int)(pixel / OUT_W / OUT_H) * IN_H + y) * IN_W + x;
}
#endif

kernel void run(PARAMETERS) {
  BIND_BUFFERS
  const int column = get_global_id(0) * (4 * TILE_QUADS);
  const int group = GROUPS == 1 ? 0 : column / GROUP_PITCH;
  const int first_channel = column - group * (GROUP_PITCH - GROUP_CHANNELS);
  const int end_channel = min(group + 1, GROUPS) * GROUP_CHANNELS;
  const int first_pixel = get_global_id(1) * TILE_PIXELS;
  const int part = MAY_SPLIT ? get_local_id(2) : 0;
  const int parts = MAY_SPLIT ? get_local_size(2) : 1;

  QUAD sums[TILE];
#pragma unroll
  for (int i = 0; i < TILE; ++i) sums[i] = 0;
  if (first_channel < end_channel && first_pixel < PIXELS) {
    for (int tap = 0; tap < TAPS; ++tap) {
      int starts[TILE_PIXELS];
#pragma unroll
      for (int p = 0; p < TILE_PIXELS; ++p) starts[p] = source_pixel(sizes, min(first_pixel + p, PIXELS - 1), tap) * (GROUPS * DEPTH) + group * DEPTH;
#pragma unroll 2
      for (int k = part * DEPTH_LANES; k < DEPTH; k += parts * DEPTH_LANES) {
        QUAD factors[DEPTH_LANES * TILE_QUADS];
#pragma unroll
        for (int i = 0; i < DEPTH_LANES * TILE_QUADS; ++i) {
          factors[i] = weights_load4((tap * DEPTH + k + i / TILE_QUADS) * PITCH + column + i % TILE_QUADS * 4);
        }
#pragma unroll
        for (int p = 0; p < TILE_PIXELS; ++p) {
          QUAD x = 0;
          if (POINTWISE || starts[p] >= 0) x = JOIN(input_load, DEPTH_LANES)(starts[p] + k) - INPUT_ZERO;
#pragma unroll
          for (int q = 0; q < TILE_QUADS; ++q) {
            QUAD sum = MULTIPLY_ADD(x.s0000, factors[q], sums[p * TILE_QUADS + q]);
#if DEPTH_LANES == 4
            sum = MULTIPLY_ADD(x.s1111, factors[TILE_QUADS + q], sum);
            sum = MULTIPLY_ADD(x.s2222, factors[2 * TILE_QUADS + q], sum);
            sum = MULTIPLY_ADD(x.s3333, factors[3 * TILE_QUADS + q], sum);
#endif
            sums[p * TILE_QUADS + q] = sum;
          }
        }
      }
    }
  }

  // Neighbouring work items use neighbouring words, which lie in different banks.
  const int plane = get_local_size(0) * get_local_size(1);
  local QUAD* mine = (local QUAD*)shared + get_local_id(1) * get_local_size(0) + get_local_id(0);
#pragma unroll
  for (int i = 0; i < TILE; ++i) mine[(i * parts + part) * plane] = sums[i];
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int i = part; i < TILE; i += parts) {
    const int pixel = first_pixel + i / TILE_QUADS;
    const int quad_channel = first_channel + i % TILE_QUADS * 4;
    if (pixel >= PIXELS || quad_channel >= end_channel) continue;
    QUAD sum = 0;
    for (int other = 0; other < parts; ++other) sum += mine[(i * parts + other) * plane];
#if LANES == 4
    const int channel = quad_channel;
    FINISH(EACH(WEIGHTED, sum), pixel * CHANNELS + channel)
#else
    for (int channel = quad_channel; channel < min(quad_channel + 4, end_channel); ++channel) {
      FINISH(WEIGHTED(sum.s0, 0), pixel * CHANNELS + channel)
      sum = sum.s1230;
    }
#endif
  }
}
