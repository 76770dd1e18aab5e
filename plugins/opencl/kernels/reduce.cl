// Dimension 0 runs over the outputs. The work items along dimension 1 share one output's terms.

#if defined(REDUCE_MAX) || defined(MAX_POOL_2D)
#define NOTHING LOWEST
#define COMBINE(a, b) LARGER(a, b)
#elif defined(REDUCE_MIN)
#define NOTHING INFINITY
#define COMBINE(a, b) SMALLER(a, b)
#else
#define NOTHING 0
#define COMBINE(a, b) ((a) + (b))
#endif

#if defined(MEAN) && QUANTIZED
#define RESULT(x, lane) REQUANTIZE(x - TERMS * INPUT_ZERO, MANTISSA, SHIFT)
#elif defined(MEAN) || defined(AVERAGE_POOL_2D)
#define RESULT(x, lane) BOUNDED(average(x, TERMS))
#else
#define RESULT(x, lane) BOUNDED(x)
#endif

kernel void run(PARAMETERS) {
  BIND_BUFFERS
  const int i = get_global_id(0) * LANES;
  const int member = get_local_id(1);
  const int team = get_local_size(1);
  const int start = START(min(i, OUTPUTS - LANES));
  VALUE total = NOTHING;
#pragma unroll 4
  for (int term = member; term < TERMS; term += team) {
    const VALUE sample = LOAD(input, start + TERM(term));
    total = COMBINE(total, sample);
  }
  local VALUE* parts = (local VALUE*)shared + get_local_id(0) * team;
  parts[member] = total;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (member != 0 || i >= OUTPUTS) return;
  for (int other = 1; other < team; ++other) total = COMBINE(total, parts[other]);
  FINISH(EACH(RESULT, total), i)
}
