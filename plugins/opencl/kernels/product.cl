// A convolution or fully connected layer as a product of PIXELS windows with a packed matrix.
// A team of 32 work items has one tile of the result. Teams lie along dimension 0 by channels and
// along 1 by pixels. SPLITS teams along dimension 2 divide one tile's terms among them.

// With WHOLE_FRAGMENTS, 8 terms in a row are 8 neighbouring channels, which one load fetches.
#if QUANTIZED
#define LOAD_FRAGMENT(i) *(global const uint2*)(input + input_at(i))
#define WEIGHT_FRAGMENT(row, k) MATRIX_AS(uint2, weights, row, k)
#else
#if MATRIX_INSTRUCTIONS && input_IS_HALF
#define LOAD_FRAGMENT(i) *(global const uint4*)(input + input_at(i))
#else
#define LOAD_FRAGMENT(i) FRAGMENT_OF(((float8)(input_load4(i), input_load4((i) + 4))))
#endif
#if MATRIX_INSTRUCTIONS && WEIGHT_BITS == 16
#define WEIGHT_FRAGMENT(row, k) MATRIX_AS(uint4, weights, row, k)
#else
#define WEIGHT_FRAGMENT(row, k) FRAGMENT_OF(matrix_at(weights, row, k))
#endif
#endif

// A window is (its first input value, its top, its left), and a term is the same from there on.
// Their sum is `inside` unless it lies in the padding.
#if POINTWISE
static int3 window_of(Sizes sizes, uint pixel) { return (int3)(pixel * DEPTH, 0, 0); }
static int3 term_of(Sizes sizes, uint k) { return (int3)(k, 0, 0); }
static bool inside(Sizes sizes, int3 place) { return true; }
#else
static int3 place_of(Sizes sizes, int image, int y, int x, int channel) {
  return (int3)(((image * IN_H + y) * IN_W + x) * DEPTH + channel, y, x);
}
static int3 window_of(Sizes sizes, uint pixel) {
  return place_of(sizes, pixel / OUT_W / OUT_H, pixel / OUT_W % OUT_H * STRIDE_H - PAD_TOP, pixel % OUT_W * STRIDE_W - PAD_LEFT, 0);
}
static int3 term_of(Sizes sizes, uint k) {
  return place_of(sizes, 0, k / DEPTH / WINDOW_W * DILATION_H, k / DEPTH % WINDOW_W * DILATION_W, k % DEPTH);
}
static bool inside(Sizes sizes, int3 place) { return (uint)place.y < (uint)IN_H && (uint)place.z < (uint)IN_W; }
#endif

#define QUADS (ROW_OCTETS * CHANNEL_QUADS)
#if LANES == 4
#define FINISH_QUAD(sum, pixel, first)                    \
  if (pixel < PIXELS && first < CHANNELS) {               \
    const int channel = first;                            \
    FINISH(EACH(WEIGHTED, sum), pixel * CHANNELS + channel) \
  }
#else
#define FINISH_QUAD(sum, pixel, first)                                                         \
  for (int channel = first; pixel < PIXELS && channel < min(first + 4, CHANNELS); ++channel) { \
    FINISH(WEIGHTED(sum.s0, 0), pixel * CHANNELS + channel)                                    \
    sum = sum.s1230;                                                                           \
  }
#endif

kernel __attribute__((reqd_work_group_size(32 * TEAMS_ACROSS, TEAMS_DOWN, SPLITS)))
void run(PARAMETERS) {
  BIND_BUFFERS
  const int member = get_local_id(0) % 32, g = member / 4, t = member % 4;
  const int first_channel = get_global_id(0) / 32 * TILE_CHANNELS;
  const int first_pixel = get_global_id(1) * TILE_ROWS;
  const int part = SPLITS == 1 ? 0 : get_local_id(2);
#if TEAM_BYTES > 0
  local QUAD memory[TEAMS_ACROSS * TEAMS_DOWN][SPLITS][TEAM_BYTES / 16];
  const int tile = get_local_id(1) * TEAMS_ACROSS + get_local_id(0) / 32;
#endif
  // Teams past the edge repeat the last tile's loads, since barriers need every item.
  const int first_row = min(first_channel, (CHANNELS - 1) / TILE_CHANNELS * TILE_CHANNELS);

  int3 windows[ROW_OCTETS];
  QUAD sums[ROW_OCTETS][CHANNEL_QUADS];
#pragma unroll
  for (int r = 0; r < ROW_OCTETS; ++r) {
    windows[r] = window_of(sizes, min(first_pixel + 8 * r + g, PIXELS - 1));
#pragma unroll
    for (int c = 0; c < CHANNEL_QUADS; ++c) sums[r][c] = 0;
  }

#pragma unroll UNROLL
  for (int turn = 0; turn < CEIL_DIV(STEPS, SPLITS); ++turn) {
    const int k = (turn * SPLITS + part) * 32 + 8 * t;
    FRAGMENT a[ROW_OCTETS], b[CHANNEL_OCTETS];
#pragma unroll
    for (int c = 0; c < CHANNEL_OCTETS; ++c) {
      b[c] = WEIGHT_FRAGMENT(first_row + CHANNEL_OF(c, g), WHOLE_TURNS ? k : min(k, STEPS * 32 - 8));
    }
    // Padding has the value zero. Terms past the end add nothing, whatever weights they meet.
#if WHOLE_FRAGMENTS
    const bool exists = WHOLE_TURNS || k < MATRIX_DEPTH;
    const int3 term = term_of(sizes, k);
#pragma unroll
    for (int r = 0; r < ROW_OCTETS; ++r) {
      const int3 place = windows[r] + term;
      a[r] = (FRAGMENT)(exists ? (INPUT_ZERO & 255) * 0x01010101u : 0);
      if (exists && inside(sizes, place)) a[r] = LOAD_FRAGMENT(place.x);
    }
#else
#define TERM(j) \
  (k + j >= MATRIX_DEPTH ? 0 : inside(sizes, windows[r] + term_of(sizes, k + j)) ? input_load1(windows[r].x + term_of(sizes, k + j).x) : INPUT_ZERO)
#pragma unroll
    for (int r = 0; r < ROW_OCTETS; ++r) {
      a[r] = FRAGMENT_OF(((JOIN(SCALAR, 8))(TERM(0), TERM(1), TERM(2), TERM(3), TERM(4), TERM(5), TERM(6), TERM(7))));
    }
#endif
    TEAM_MULTIPLY(a, b, sums, memory[tile][part], g, t)
  }

#if SPLITS == 1
#pragma unroll
  for (int i = 0; i < QUADS; ++i) {
    QUAD sum = sums[i / CHANNEL_QUADS][i % CHANNEL_QUADS];
#else
#pragma unroll
  for (int i = 0; i < QUADS; ++i) memory[tile][part][i * 32 + member] = sums[i / CHANNEL_QUADS][i % CHANNEL_QUADS];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = part; i < QUADS; i += SPLITS) {
    QUAD sum = 0;
    for (int other = 0; other < SPLITS; ++other) sum += memory[tile][other][i * 32 + member];
#endif
    const int pixel = first_pixel + i / CHANNEL_QUADS * 8 + g;
    const int first = first_channel + i % CHANNEL_QUADS * 16 + 4 * t;
    FINISH_QUAD(sum, pixel, first)
  }
}
